"""Scripts in the style of the usual Keras tutorials, with only the imports changed."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from backprop import keras
from backprop.keras import layers
from backprop.keras.callbacks import EarlyStopping, ModelCheckpoint
from backprop.keras.datasets import fashion_mnist, mnist
from backprop.keras.layers import Dense
from backprop.keras.models import Sequential, load_model
from backprop.keras.utils import to_categorical


@pytest.fixture(autouse=True)
def _seeded_and_in_a_folder_of_its_own(tmp_path, monkeypatch):
    keras.backend.clear_session()
    keras.utils.set_random_seed(1)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def clothes():
    (x, y), (test_x, test_y) = fashion_mnist.load_data()
    assert (x.shape, test_x.shape, x.dtype, y.dtype) == ((60000, 28, 28), (10000, 28, 28), np.uint8, np.uint8)
    assert x.flags.writeable
    return (x[:3000], y[:3000]), (test_x[:500], test_y[:500])


def test_a_clothes_classifier(clothes):
    (x, y), (test_x, test_y) = clothes
    x, test_x = x / 255.0, test_x / 255.0
    model = keras.Sequential([layers.Flatten(input_shape=(28, 28)), Dense(64, activation="relu"), Dense(10)])
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    assert loss(y[:50], model(x[:50]).numpy()).numpy() == pytest.approx(np.log(10), abs=0.4)
    model.compile(optimizer="adam", loss=loss, metrics=["accuracy"])
    history = model.fit(x, y, epochs=3, validation_data=(test_x, test_y))
    assert (history.params, history.epoch) == ({"verbose": "auto", "epochs": 3, "steps": 94}, [0, 1, 2])
    _, accuracy = model.evaluate(test_x, test_y, verbose=2)
    assert accuracy == history.history["val_accuracy"][-1] > 0.75

    probabilities = keras.Sequential([model, layers.Softmax()]).predict(test_x)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert np.mean(probabilities.argmax(axis=1) == test_y) == accuracy
    hidden = model.layers[1]
    assert model.get_layer("dense") is hidden
    assert [w.shape for w in hidden.get_weights()] == [(784, 64), (64,)]


def test_a_small_convnet_on_keras_own_kind_of_file(clothes, capsys):
    np.savez_compressed(
        "mnist.npz", **dict(zip(["x_train", "y_train", "x_test", "y_test"], sum(clothes, ()), strict=True))
    )
    (x, y), (test_x, test_y) = mnist.load_data()
    x, test_x = (np.expand_dims(images.astype("float32") / 255, -1) for images in (x, test_x))
    model = keras.Sequential(
        [
            keras.Input(shape=(28, 28, 1)),
            layers.Conv2D(8, kernel_size=(3, 3), activation="relu"),
            layers.MaxPool2D(pool_size=(2, 2)),
            layers.Flatten(),
            layers.Dropout(0.25),
            layers.Dense(10, activation="softmax"),
        ]
    )
    model.summary()
    assert "max_pooling2d (MaxPooling2D)" in capsys.readouterr().out
    model.compile(
        loss="categorical_crossentropy", optimizer=keras.optimizers.Adam(0.005), metrics=["accuracy"]
    )
    callbacks = [ModelCheckpoint("best.keras", save_best_only=True), EarlyStopping(patience=2, verbose=1)]
    model.fit(x, to_categorical(y, 10), batch_size=64, epochs=2, validation_split=0.1, callbacks=callbacks)
    scores = dict(
        zip(model.metrics_names, model.evaluate(test_x, to_categorical(test_y), verbose=0), strict=True)
    )
    assert scores["accuracy"] > 0.7
    assert_array_equal(load_model("best.keras").predict(test_x), model.predict(test_x))


def test_a_regression_on_a_table_with_normalization():
    pd = pytest.importorskip("pandas")
    rng = np.random.default_rng(0)
    cars = pd.DataFrame({"mass": rng.normal(1500, 300, 300), "power": rng.normal(100, 30, 300)})
    cars["diesel"] = rng.random(300) < 0.4
    litres = 0.004 * cars["mass"] + 0.02 * cars["power"] - cars["diesel"]

    normalizer = layers.Normalization(axis=-1)
    normalizer.adapt(np.array(cars))
    assert_allclose(normalizer.mean.numpy(), cars.mean())
    assert_allclose(normalizer(np.array(cars)).numpy().std(axis=0), 1)
    model = keras.Sequential([normalizer, layers.Dense(units=1)])
    model.summary()
    model.compile(optimizer=keras.optimizers.Adam(learning_rate=0.1), loss="mean_squared_error")
    history = model.fit(cars, litres, epochs=40, verbose=0, validation_split=0.2)
    assert pd.DataFrame(history.history)["val_loss"].iloc[-1] < 1e-4
    assert_allclose(model.layers[1].kernel[:, 0] / cars.std(ddof=0), [0.004, 0.02, -1], rtol=0.01)
    model.save("litres.keras")
    assert_allclose(load_model("litres.keras").predict(cars).flatten(), litres, atol=0.05)

    by_power = layers.Normalization(input_shape=[1], axis=None)
    by_power.adapt(np.array(cars["power"]))
    line = keras.Sequential([by_power, layers.Dense(1)])
    assert (line.count_params(), line.predict(cars["power"][:10]).shape) == (5, (10, 1))


def test_an_autoencoder_and_the_encoder_that_is_cut_from_it(clothes):
    x = clothes[0][0].reshape(-1, 784).astype("float32") / 255
    autoencoder = Sequential()
    autoencoder.add(Dense(16, activation=keras.activations.relu, input_dim=784, kernel_regularizer="l2"))
    autoencoder.add(Dense(784, activation="sigmoid"))
    cut_before = Sequential(autoencoder.layers[:-1])
    autoencoder.compile(optimizer="adam", loss="binary_crossentropy")
    losses = autoencoder.fit(x, x, epochs=3, batch_size=64, shuffle=True, verbose=0).history["loss"]
    assert losses[-1] < 0.7 * losses[0]

    kernel, bias = autoencoder.get_weights()[:2]
    for encoder in (cut_before, Sequential(autoencoder.layers[:-1])):
        assert_allclose(encoder.predict(x[:9]), np.maximum(x[:9] @ kernel + bias, 0), atol=1e-4)
    decoder = Sequential([keras.Input((16,)), autoencoder.layers[-1]])
    assert_allclose(decoder.predict(encoder.predict(x[:9])), autoencoder.predict(x[:9]), atol=1e-6)


def test_an_autoencoder_of_two_models_with_images_as_its_targets(clothes):
    x = clothes[0][0].astype("float32") / 255
    encoder = Sequential([layers.Flatten(), Dense(20, activation="selu")])
    decoder = Sequential([Dense(28 * 28, activation="sigmoid"), layers.Reshape([28, 28])])
    both = Sequential([encoder, decoder])
    both.compile(loss="binary_crossentropy", optimizer=keras.optimizers.Adam(0.01), metrics=["mse"])
    both.fit(x, x, epochs=2, verbose=0)
    rebuilt = decoder.predict(encoder.predict(x))
    assert both.evaluate(x, x, verbose=0)[1] == pytest.approx(np.mean((rebuilt - x) ** 2), rel=1e-4)
    assert np.mean((rebuilt - x) ** 2) < x.var(axis=0).mean() / 2

    both.save("both.keras")
    again = load_model("both.keras")
    assert [layer.name for layer in again.layers] == ["sequential", "sequential_1"]
    assert_array_equal(again.layers[0].predict(x[:9]), encoder.predict(x[:9]))
