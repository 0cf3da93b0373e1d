"""What the names that we share with Keras mean. `benchmarks/keras_agreement.py` runs them beside Keras."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

import backprop as nn
from backprop import Dense, Input, Sequential, keras
from backprop.io.data_info import DataInfo
from backprop.io.datasets import Dataset

X = np.random.default_rng(0).normal(size=(40, 3))
Y = X @ [[1.0], [-2], [0.5]]


def regressor(optimizer="adam", **first):
    model = Sequential([Input((3,)), Dense(4, "tanh", **first), Dense(1)], seed=0)
    model.compile(optimizer, "mse")
    return model


def passing_through(width, loss, metrics=(), activation=None):
    model = Sequential([Input((width,)), nn.Activation(activation)])
    model.compile("sgd", loss, metrics)
    return model


def test_a_layer_in_two_models_has_one_set_of_weights():
    first = regressor()
    second = Sequential([first.layers[0], Dense(1)])
    second.compile("sgd", "mse")
    for model, x in ((second, X.astype("f4")), (first, X), (second, X)):
        before = first.get_weights()[0]
        model.fit(x, Y, verbose=0)
        assert not np.allclose(first.get_weights()[0], before)
        assert_allclose(first.hidden_values(X)[0], second.hidden_values(X)[0], atol=1e-6)
    first.layers[0].set_weights([np.zeros((3, 4)), np.zeros(4)])
    assert np.ptp(first.predict(X)) == np.ptp(second.predict(X)) == 0


def test_cutting_a_model_while_it_trains_does_not_disturb_it():
    plain, watched = regressor(), regressor()
    cut = nn.LambdaCallback(
        on_epoch_end=lambda *_: (Sequential(watched.layers[:1]).predict(X), watched.predict(X))
    )
    plain.fit(X, Y, epochs=3, verbose=0)
    watched.fit(X, Y, epochs=3, verbose=0, callbacks=[cut])
    assert_equal(watched.get_weights(), plain.get_weights())


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_carries_on_like_the_original_and_apart_from_it(duplicate):
    model = Sequential([regressor(), Dense(1, keras.activations.linear)])
    model.compile("adam", keras.losses.mse)
    model.fit(X, Y, verbose=0)
    before, twin = model.get_weights(), duplicate(model)
    twin.fit(X, Y, verbose=0)
    assert_equal(model.get_weights(), before)
    model.fit(X, Y, verbose=0)
    assert_equal(twin.get_weights(), model.get_weights())
    assert_array_equal(twin.layers[0].predict(X), model.layers[0].predict(X))


def test_a_clone_has_weights_of_its_own():
    model = Sequential([regressor(), Dense(2)])
    clone, before = keras.models.clone_model(model), model.predict(X)
    assert not np.allclose(clone.predict(X), before)
    clone.set_weights([2 * w for w in model.get_weights()])
    assert_array_equal(model.predict(X), before)


def test_json_holds_the_layers_without_their_weights():
    model = Sequential(
        [regressor(use_bias=False, kernel_initializer=keras.initializers.HeNormal()), nn.LeakyReLU(0.1)]
    )
    again = keras.models.model_from_json(model.to_json())
    again.set_weights(model.weights)
    assert_array_equal(again.predict(X), model.predict(X))


def test_a_cut_or_wrapped_model_prepares_its_inputs_as_the_whole_did(tmp_path):
    model = regressor()
    model.data_info = DataInfo.of(Dataset(100 + 20 * X, Y[:, 0]))
    model.save(tmp_path / "m.npz")
    model, raw = nn.load_model(tmp_path / "m.npz"), 100 + 20 * X[:5]
    hidden, output = model.hidden_values(raw)
    assert np.abs(hidden).max() < 0.999  # unscaled inputs would saturate it
    assert_allclose(Sequential(model.layers[:-1]).predict(raw), hidden)
    assert model.predict(raw[0]).shape == (1,)

    own_units = output * Y.std() + Y.mean()
    for whole in (model, Sequential([model]), Sequential(model.layers), copy.deepcopy(model)):
        assert_allclose(whole.predict(raw), own_units, rtol=1e-5)
    assert_allclose(Sequential([nn.Dropout(0.1), model]).predict(raw), own_units, rtol=1e-5)
    Sequential([model]).save(tmp_path / "nested.npz")
    assert_allclose(nn.load_model(tmp_path / "nested.npz").layers[0].predict(raw), own_units, rtol=1e-5)
    by_hand = Sequential([Input((3,)), nn.Rescaling(1 / 20, -5), *model.layers[:-1]])
    kernel, bias = model.layers[0].get_weights()
    assert_allclose(by_hand.predict(raw), np.tanh(X[:5] @ kernel + bias))
    with pytest.raises(nn.BackpropError, match="standard units"):
        Sequential([model, nn.ReLU()]).predict(raw)

    ending = model.pop()
    assert_allclose(model.predict(raw), hidden)
    model.add(ending)
    assert_allclose(model.predict(raw), own_units, rtol=1e-5)


def test_a_built_layer_refuses_an_activation_that_its_model_would_ignore():
    with pytest.raises(nn.BackpropError, match="activation is fixed"):
        regressor().layers[0].activation = "linear"


def test_a_new_ending_forgets_the_old_classes(tmp_path):
    model = Sequential([Input((3,)), Dense(4, "tanh"), Dense(3), nn.Softmax()], seed=0)
    model.data_info = old = DataInfo.of(Dataset(X, np.arange(40) % 3, labels=("a", "b", "c")))
    model.pop()
    assert model.data_info.labels == ("a", "b", "c")  # they are still what the logits stand for
    model.pop()
    model.add(Dense(5, "softmax"))
    model.save(tmp_path / "m.npz")
    loaded = nn.load_model(tmp_path / "m.npz")
    assert (loaded.data_info.labels, loaded.data_info.scaling) == (None, old.scaling)

    model.data_info = old
    with pytest.raises(nn.BackpropError, match="cannot be saved"):
        model.save(tmp_path / "m.npz")
    assert_equal(nn.load_model(tmp_path / "m.npz").get_weights(), loaded.get_weights())


def test_frozen_layers_stay_as_they_are_and_are_saved_so(tmp_path, capsys):
    base = regressor()
    base.trainable = False
    model = Sequential([base, Dense(1)])
    model.compile("adamw", "mse")
    model.save(tmp_path / "m.npz")
    for each in (model, nn.load_model(tmp_path / "m.npz")):
        before = each.get_weights()
        each.fit(X, Y, verbose=0)
        assert [np.array_equal(*pair) for pair in zip(before, each.get_weights(), strict=True)] == [
            True
        ] * 4 + [False] * 2
    model.summary()
    assert "Trainable params: 2\nNon-trainable params: 21" in capsys.readouterr().out
    with pytest.warns(nn.TrainingWarning, match="every layer is frozen"):
        base.fit(X, Y, verbose=0)
    assert_equal(base.get_weights(), regressor().get_weights())


def test_hidden_values_and_a_lone_example():
    model = Sequential([Input((2,)), Dense(2, "relu", use_bias=False), Dense(1)])
    model.set_weights([[[1, -1], [2, -2]], [[10], [100]], [1]])
    assert_equal(model.hidden_values([[1, 1], [-1, 0]]), [[[3, 0], [0, 1]], [[31], [101]]])
    assert_equal(model.hidden_values([1, 1]), [[3, 0], [31]])
    assert (model.predict([1, 1]).tolist(), model.predict([[1, 1]]).tolist()) == ([31], [[31]])
    assert model.layers[0]([[1, 1]]).numpy().tolist() == [[3, 0]]
    images = Sequential([Input((2, 3, 1)), nn.Flatten(), Dense(4)])
    shapes = (6,), (2, 3), (2, 3, 1), (1, 6), (1, 2, 3)
    assert [images.predict(np.ones(shape)).shape for shape in shapes] == [(4,)] * 3 + [(1, 4)] * 2


def test_the_two_slopes_of_leaky_relu():
    assert_allclose(
        [nn.LeakyReLU()(-1), nn.Activation("leaky_relu")(-1), nn.LeakyReLU(alpha=0.1)(-1)], [-0.3, -0.2, -0.1]
    )


def test_accuracy_over_several_sigmoids_asks_for_the_likeliest_class():
    model = passing_through(10, "binary_crossentropy", ["accuracy", "binary_accuracy"], "sigmoid")
    assert model.evaluate(np.full((10, 10), -5.0), np.eye(10), verbose=0)[1:] == pytest.approx([0.1, 0.9])


def test_metrics_that_are_no_mean_of_the_rows(tmp_path):
    metrics = [keras.metrics.Precision(), "recall", keras.metrics.AUC(name="area"), "RootMeanSquaredError"]
    passing_through(1, "mse", [*metrics, keras.metrics.MeanSquaredError()]).save(tmp_path / "m.npz")
    model = nn.load_model(tmp_path / "m.npz")
    scores = model.evaluate([0.9, 0.7, 0.6, 0.4, 0.2], [1, 0, 0, 1, 0], 2, verbose=0, return_dict=True)
    mse = (0.01 + 0.49 + 0.36 + 0.36 + 0.04) / 5
    expected = {"precision": 1 / 3, "recall": 1 / 2, "area": 4 / 6, "RootMeanSquaredError": mse**0.5}
    assert scores == pytest.approx({"loss": mse, **expected, "mean_squared_error": mse})


def test_huber_is_squared_near_the_target_and_absolute_beyond():
    assert_allclose(keras.losses.huber([[0], [0]], [[0.5], [-3]]), [0.125, 2.5])


def test_a_regularizer_adds_to_the_loss_and_a_batch_is_one_step():
    model = Sequential([Dense(1, input_dim=1, use_bias=False, kernel_regularizer=nn.L1L2(0.5, 0.25))])
    model.set_weights([[[2]]])
    model.compile(nn.SGD(0.1), "mse")
    assert model.train_on_batch([1], [1]) == 1 + 0.5 * 2 + 0.25 * 4
    assert_allclose(model.layers[0].kernel, [[2 - 0.1 * (2 + 0.5 + 1)]])


def test_the_gradients_of_the_new_parts():
    normalizer = nn.Normalization()
    normalizer.adapt(3 * X + 1)
    layers = [
        normalizer,
        Dense(4, "selu", use_bias=False, kernel_regularizer="l1"),
        Dense(6),
        nn.Reshape((2, 3)),
    ]
    model = Sequential(layers)
    model.compile("sgd", nn.Huber(0.5))
    assert nn.gradient_check(model, X[:5], X[:10].reshape(5, 2, 3))


@pytest.mark.parametrize(("activation", "y"), [("tanh", 100 + Y), ("relu", Y), ("sigmoid", Y > 0)])
def test_targets_out_of_the_last_activations_reach_are_refused(activation, y):
    model = Sequential([Dense(1, activation)])
    model.compile("sgd", "mse")
    with pytest.raises(nn.BackpropError, match=f"last activation, {activation}, gives only"):
        model.fit(X, 2 * y)
    model.fit(X, np.linspace(0, 1.02, 40), verbose=0)  # noise is no reason to refuse


def test_predictions_can_be_averaged_with_the_mirror_image(tmp_path):
    images, classes = np.random.default_rng(0).random((9, 2, 3)), np.arange(9) % 4
    model = Sequential([Input((6,)), nn.Reshape((2, 3, 1)), nn.Flatten(), Dense(4, "softmax")])
    model.compile("sgd", "sparse_categorical_crossentropy", ["accuracy"])
    mean = (model.predict(images) + model.predict(images[:, :, ::-1])) / 2
    model.average_mirrored = True
    model.save(tmp_path / "m.npz")
    model = nn.load_model(tmp_path / "m.npz")
    assert_allclose(model.predict(images), mean)
    expected = -np.log(mean[range(9), classes]).mean(), np.mean(mean.argmax(axis=1) == classes)
    assert_allclose(model.evaluate(images, classes, verbose=0), expected)


def test_the_callbacks_that_set_the_rate():
    halving = nn.LearningRateScheduler(lambda epoch, rate: rate / 2 if epoch > 2 else rate)
    history = regressor(nn.SGD(0.08)).fit(X, Y, epochs=5, initial_epoch=2, callbacks=halving, verbose=0)
    assert (history.epoch, history["learning_rate"]) == ([2, 3, 4], [0.08, 0.04, 0.02])
    plateau = nn.ReduceLROnPlateau("loss", 0.5, patience=2, min_delta=1e9, min_lr=0.03)
    history = regressor(nn.SGD(0.08)).fit(X, Y, epochs=8, callbacks=[plateau], verbose=0)
    assert history["learning_rate"] == [0.08] * 3 + [0.04] * 2 + [0.03] * 3


def test_model_checkpoint_names_its_files_and_weights_load_back(tmp_path):
    model, ends = regressor(), []
    saving = nn.ModelCheckpoint(tmp_path / "{epoch:02d}.weights.npz", save_weights_only=True)
    history = model.fit(
        X, Y, epochs=2, verbose=0, callbacks=[saving, nn.LambdaCallback(on_train_end=ends.append)]
    )
    assert ends[0]["loss"] == history["loss"][-1]
    assert sorted(file.name for file in tmp_path.iterdir()) == ["01.weights.npz", "02.weights.npz"]
    (fresh := regressor()).load_weights(tmp_path / "02.weights.npz")
    assert_equal(fresh.get_weights(), model.get_weights())
    with pytest.raises(nn.BackpropError, match="only weights"):
        nn.load_model(tmp_path / "02.weights.npz")


def mirrored(model):
    model.average_mirrored = True
    return model


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: keras.layers.LSTM(8), "LSTM is not supported: .* recurrent"),
        (lambda: keras.layers.Embedding(10, 2), "Embedding is not supported"),
        (lambda: keras.Model(1, 2), "functional API"),
        (lambda: Dense(2)(Input((3,))), "functional API"),
        (lambda: regressor()(Input((3,))), "functional API"),
        (lambda: Dense(2)(X), "put it in a Sequential"),
        (lambda: keras.datasets.cifar10.load_data(), "nothing is downloaded"),
        (lambda: keras.datasets.mnist.load_data("absent.npz"), "no absent.npz"),
        (lambda: Sequential([Input((3,)), *[Dense(3)] * 2]), "listed twice"),
        (lambda: Sequential([Input((5,)), regressor().layers[0]]), "another shape"),
        (lambda: Sequential([Dense(1), Input((3,))]), "Input only first"),
        (lambda: regressor().get_layer("dense_2"), "dense, dense_1"),
        (lambda: keras.utils.to_categorical([0, 3], 3), "at least 4"),
        (lambda: keras.utils.to_categorical([-1]), "whole numbers from 0"),
        (lambda: regressor(nn.SGD(nn.OneCycle(1))).train_on_batch(X, Y), "a schedule spans a fit"),
        (
            lambda: regressor(nn.SGD(nn.OneCycle(1))).fit(X, Y, callbacks=[nn.ReduceLROnPlateau()]),
            "a schedule",
        ),
        (lambda: regressor().fit(X, Y, callbacks=[nn.ModelCheckpoint("best.txt")]), "must end in"),
        (lambda: mirrored(regressor()).predict(X), "takes images"),
    ],
)
def test_what_is_refused_is_named(call, message):
    with pytest.raises(nn.BackpropError, match=message):
        call()


def test_a_layers_symbolic_output_is_refused_by_name_but_can_be_set():
    layer = regressor().layers[0]
    with pytest.raises(AttributeError, match=r"functional API.*hidden_values"):
        _ = layer.output
    layer.input = X
    assert layer.input is X


def test_a_script_can_print_the_version():
    assert keras.__version__ == nn.__version__


def test_callbacks_in_the_wrong_place_say_where_they_go(tmp_path):
    classes = np.arange(40) % 2
    bp = nn.BackPropagation([3, 4, 2], data=(X, classes, X, classes), seed=0)
    with pytest.raises(nn.BackpropError, match="another epsilon"):
        bp.sgd(epochs=1, callbacks=[nn.LearningRateScheduler(lambda epoch: 0.1)])
    with pytest.raises(nn.BackpropError, match="checkpoint="):
        regressor().fit(X, Y, callbacks=[nn.Checkpoint(tmp_path / "run.npz")])

    bp.sgd(epochs=1, callbacks=[nn.ModelCheckpoint(tmp_path / "w.npz", save_weights_only=True)])
    model = Sequential([Input((3,)), Dense(4), Dense(2)])
    model.load_weights(tmp_path / "w.npz")
    assert_equal(model.get_weights(), bp.get_weights())


def test_a_frozen_layer_stays_put_under_averaged_weights():
    model = regressor(nn.Adam(0.05, use_ema=True))
    model.fit(X, Y, epochs=3, verbose=0)
    model.layers[0].trainable = False
    before = model.get_weights()
    model.fit(X, Y, epochs=3, verbose=0)
    assert [np.array_equal(*pair) for pair in zip(before, model.get_weights(), strict=True)] == [True] * 2 + [
        False
    ] * 2


def test_a_checkpoint_keeps_one_fit_on_data_in_one_order(tmp_path):
    model = regressor()
    with pytest.raises(nn.BackpropError, match="keeps one fit"), nn.Checkpoint(tmp_path / "run.npz") as kept:
        for _ in range(2):
            model.fit(X, Y, verbose=0, checkpoint=kept)
    with pytest.raises(nn.BackpropError, match=r"other settings \(data\)"):
        regressor().fit(X[:, ::-1], Y, checkpoint=nn.Checkpoint(tmp_path / "run.npz", resume=True))


def test_a_validation_split_keeps_the_copies_of_a_row_together():
    x, noise = np.tile(X, (5, 1)), np.tile(np.arange(40) % 2, 5)
    model = Sequential([Dense(64, "relu"), Dense(64, "relu"), Dense(2, "softmax")], seed=0)
    model.compile(nn.Adam(0.01), "sparse_categorical_crossentropy", ["accuracy"])
    history = model.fit(x, noise, epochs=100, validation_split=0.5, verbose=0)
    assert history["accuracy"][-1] == 1 and history["val_accuracy"][-1] < 0.8


def test_a_model_that_ends_in_a_mirrored_one_predicts_as_that_does(tmp_path):
    images = np.random.default_rng(0).random((5, 4, 4, 1))
    inner = Sequential([Input((4, 4, 1)), nn.Flatten(), Dense(3, "softmax")], seed=0)
    expected = (inner.predict(images) + inner.predict(images[:, :, ::-1])) / 2
    inner.average_mirrored = True
    outer = Sequential([Input((4, 4, 1)), nn.RandomFlip(), inner])
    outer.save(tmp_path / "m.npz")
    for model in (outer, nn.load_model(tmp_path / "m.npz")):
        assert_allclose(model.predict(images), expected)
