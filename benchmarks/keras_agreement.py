"""Runs each name that we share with Keras 3 in both, from the same weights, and compares the numbers.

    python benchmarks/keras_agreement.py [WORD ...]

It needs keras and torch (or set KERAS_BACKEND). A case is a function of `k`, which is `keras` or
`backprop.keras`, and returns numbers. Words pick the cases whose names hold them.
"""

import os
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

from backprop import keras as ours

TOLERANCE = 1e-4  # of each array's largest entry; both sides compute in float32

rng = np.random.default_rng(0)
X = rng.normal(1, 2, (48, 6)).astype("float32")
IMAGES = rng.random((48, 8, 8, 2), "float32")
NUMBERS = rng.normal(size=(48, 4)).astype("float32")
CLASSES = rng.integers(4, size=48)
ONE_HOT = np.eye(4, dtype="float32")[CLASSES]
YES_NO = (CLASSES[:, None] > 1).astype("float32")
FIT = {"batch_size": 16, "epochs": 3, "shuffle": False, "verbose": 0}

CASES = {}


def case(function):
    CASES[function.__name__.replace("_", " ")] = function


def built(k, layers, x=X):
    """A model whose trained weights are the same on both sides."""
    model, draw = k.Sequential([k.Input(x.shape[1:]), *layers]), np.random.default_rng(1)
    for layer in model.layers:
        if type(layer).__name__ not in ("BatchNormalization", "Normalization"):
            layer.set_weights([draw.normal(0, 0.3, w.shape) for w in layer.get_weights()])
    return model


def mlp(k, outputs=4, activation=None):
    return built(k, [k.layers.Dense(5, "tanh"), k.layers.Dense(outputs, activation)])


def trained(model, x=X, y=NUMBERS, optimizer="sgd", loss="mse", metrics=None, **options):
    """Predictions before training, each figure of the history, and the weights and scores after."""
    model.compile(optimizer=optimizer, loss=loss, metrics=metrics)
    before = model.predict(x, verbose=0)
    history = model.fit(x, y, **{**FIT, **options}).history
    figures = {name: values for name, values in history.items() if name != "learning_rate"}
    weights = dict(enumerate(model.get_weights()))
    return {"before": before, **figures, **weights, "after": model.evaluate(x, y, verbose=0)}


def made(k, source):
    """An object from a line of a Keras script, which is also its case's name."""
    return eval(source, {name: getattr(k, name) for name in dir(ours) if hasattr(k, name)})


def layer_case(source, x):
    def run(k):
        first = k.layers.Dense(5) if x is X else k.layers.Conv2D(3, 1)
        return trained(built(k, [first, made(k, source), k.layers.Flatten(), k.layers.Dense(4)], x), x)

    CASES[source] = run


def compile_case(argument, source, activation=None, y=NUMBERS, **settings):
    def run(k):
        given = [made(k, source)] if argument == "metrics" else made(k, source)
        model = mlp(k, 1 if y is YES_NO else 4, activation)
        return trained(model, y=y, **{**settings, argument: given})

    CASES[f"{argument}={source}, after {activation or 'linear'}"] = run


for name in [
    "relu",
    "sigmoid",
    "tanh",
    "leaky_relu",
    "elu",
    "selu",
    "softplus",
    "swish",
    "silu",
    "softmax",
    "linear",
]:
    layer_case(f"layers.Activation({name!r})", X)
    layer_case(f"layers.Dense(3, activations.{name})", X)
for source in """
    layers.ReLU()
    layers.ELU()
    layers.LeakyReLU()
    layers.LeakyReLU(0.1)
    layers.Softmax()
    layers.Dense(3, layers.LeakyReLU())
    layers.Dense(3, use_bias=False)
    layers.Dense(3, trainable=False)
    layers.Dense(3, kernel_regularizer="l2")
    layers.Dense(3, kernel_regularizer=regularizers.l1(0.02), bias_regularizer=regularizers.L2(0.1))
    layers.Dense(3, kernel_regularizer=regularizers.l1_l2(0.01, 0.03))
    layers.Dropout(0.0)
    layers.Rescaling(0.5, -1)
    layers.Reshape((1, 5))
    layers.BatchNormalization(trainable=False)
    Sequential([layers.Dense(3, "relu"), layers.Dense(2)])
""".strip().splitlines():
    layer_case(source.strip(), X)
for source in """
    layers.Conv2D(4, 3, activation="relu")
    layers.Conv2D(4, (2, 3), strides=2, padding="same", use_bias=False, kernel_regularizer="l2")
    layers.MaxPooling2D()
    layers.MaxPool2D(3, 2, "same")
    layers.AveragePooling2D(2)
    layers.AvgPool2D(3, 2, "same")
    layers.GlobalAveragePooling2D()
    layers.UpSampling2D()
""".strip().splitlines():
    layer_case(source.strip(), IMAGES)

for source in """
    "sgd"
    "rmsprop"
    "adagrad"
    optimizers.SGD(0.05, momentum=0.9)
    optimizers.SGD(0.05, 0.9, nesterov=True)
    optimizers.SGD(0.1, clipnorm=0.1)
    optimizers.SGD(0.1, global_clipnorm=0.1)
    optimizers.RMSprop(0.01, rho=0.8)
    optimizers.Adagrad(0.1)
    "adam"
    "adamw"
    optimizers.Adam(0.01, 0.8, 0.9)
    optimizers.AdamW(0.01, weight_decay=0.5)
""".strip().splitlines():
    compile_case("optimizer", source.strip())

for source in (
    '"mse"',
    '"mae"',
    '"huber"',
    "losses.Huber(0.3)",
    "losses.MeanAbsoluteError()",
    "losses.huber",
):
    compile_case("loss", source)
for kind, function, activation, y in (
    ("Binary", "binary", "sigmoid", YES_NO),
    ("Categorical", "categorical", "softmax", ONE_HOT),
    ("SparseCategorical", "sparse_categorical", "softmax", CLASSES),
):
    loss = f"{function}_crossentropy"
    compile_case("loss", f"losses.{loss}", activation, y)
    compile_case("loss", f"losses.{kind}Crossentropy(from_logits=True)", None, y)
    if y is not CLASSES:
        compile_case("loss", f"losses.{kind}Crossentropy(label_smoothing=0.2)", activation, y)
    compile_case("metrics", f"metrics.{kind}Accuracy()", activation, y, loss=loss)
    compile_case("metrics", f"'{function}_accuracy'", activation, y, loss=loss)
    compile_case("metrics", f"'accuracy'  # for {loss}", activation, y, loss=loss)
for source in ("metrics.Precision()", "metrics.Recall(0.4)", "metrics.AUC()", "'AUC'", "'precision'"):
    compile_case("metrics", source, "sigmoid", YES_NO, loss="binary_crossentropy")
for name in ["MeanAbsoluteError", "MeanSquaredError", "RootMeanSquaredError", "MeanAbsolutePercentageError"]:
    compile_case("metrics", f"metrics.{name}()")
for source in ("'mae'", "'mse'", "'mape'", "'RootMeanSquaredError'"):
    compile_case("metrics", source)
compile_case("metrics", "metrics.TopKCategoricalAccuracy(2)", "softmax", ONE_HOT)
compile_case(
    "metrics",
    "metrics.SparseTopKCategoricalAccuracy(2)",
    "softmax",
    CLASSES,
    loss="sparse_categorical_crossentropy",
)
compile_case("metrics", "'accuracy'", "sigmoid", ONE_HOT, loss="binary_crossentropy")


@case
def BatchNormalization_in_training(k):
    """Its stored mean and variance differ on purpose, so only the loss and the trained weights count."""
    model = built(k, [k.layers.Dense(5), k.layers.BatchNormalization(), k.layers.Dense(4)])
    return {name: values for name, values in trained(model).items() if name not in (1, 3, 4, 5, "after")}


@case
def Normalization(k):
    results = []
    for axis in (-1, None):
        layer = k.layers.Normalization(axis=axis)
        layer.adapt(X)
        results += trained(built(k, [layer, k.layers.Dense(4)])).values()
    return results


@case
def a_loss_on_images(k):
    layers = [k.layers.Conv2D(1, 3, padding="same", activation="sigmoid")]
    return trained(
        built(k, layers, IMAGES), IMAGES, IMAGES[..., :1].round(), "sgd", "binary_crossentropy", ["accuracy"]
    )


@case
def calling_a_loss(k):
    p = np.exp(NUMBERS) / np.exp(NUMBERS).sum(axis=1, keepdims=True)
    return [k.losses.SparseCategoricalCrossentropy()(CLASSES, p), k.losses.mean_squared_error(ONE_HOT, p)]


@case
def weights_and_validation(k):
    options = {"validation_data": (X[:20], CLASSES[:20]), "class_weight": {0: 3.0, 1: 1.0, 2: 0.5, 3: 1.0}}
    first = trained(mlp(k, 4, "softmax"), X, CLASSES, "sgd", "sparse_categorical_crossentropy", **options)
    return [*first.values(), *trained(mlp(k), sample_weight=np.linspace(0, 2, 48)).values()]


@case
def layers_shared_between_models(k):
    whole = mlp(k)
    encoder = k.Sequential(whole.layers[:-1])
    trained(whole)
    codes = encoder.predict(X, verbose=0)
    trained(k.Sequential([encoder, k.layers.Rescaling(2.0)]), y=X[:, :5])
    return [codes, whole.predict(X, verbose=0), len(whole.layers), whole.count_params()]


@case
def a_frozen_model(k):
    base = mlp(k, 3)
    base.trainable = False
    return trained(built(k, [base, k.layers.Dense(4)]), optimizer="adamw")


@case
def train_on_batch(k):
    model = mlp(k)
    model.compile(optimizer="rmsprop", loss="mse", metrics=["mae"])
    first = model.train_on_batch(X[:8], NUMBERS[:8])
    model.train_on_batch(X[8:], NUMBERS[8:])
    return [first, *model.get_weights()]


@case
def initial_epoch_and_LearningRateScheduler(k):
    schedule = k.callbacks.LearningRateScheduler(lambda epoch, rate: rate * epoch)
    return trained(mlp(k), epochs=5, initial_epoch=2, callbacks=[schedule])


def overfitted(k, callback):
    """Thirty epochs, in which the validation loss soon turns upwards."""
    options = {"validation_data": (X[32:], NUMBERS[32:]), "epochs": 30, "callbacks": [callback]}
    return trained(mlp(k), X[:32], NUMBERS[:32], k.optimizers.SGD(0.3), **options)


@case
def ReduceLROnPlateau(k):
    return overfitted(k, k.callbacks.ReduceLROnPlateau(factor=0.5, patience=2, cooldown=3, min_lr=0.02))


@case
def EarlyStopping(k):
    return overfitted(k, k.callbacks.EarlyStopping(patience=3, restore_best_weights=True, start_from_epoch=2))


@case
def ModelCheckpoint_and_carrying_on_from_its_file(k):
    with tempfile.TemporaryDirectory() as folder:
        overfitted(k, k.callbacks.ModelCheckpoint(f"{folder}/{{epoch:02d}}.keras", save_best_only=True))
        files = sorted(Path(folder).iterdir())
        model = k.models.load_model(files[-1])
        model.compile(optimizer="adam", loss="mse")
        model.fit(X, NUMBERS, **FIT)
        model.save(files[0])
        model = k.models.load_model(files[0])
    model.fit(X, NUMBERS, **FIT)
    return [[int(file.stem) for file in files], *model.get_weights()]


@case
def on_train_end(k):
    seen = {}
    trained(mlp(k), callbacks=[k.callbacks.LambdaCallback(on_train_end=seen.update)])
    return [seen["loss"]]


@case
def utils(k):
    return [
        k.utils.to_categorical(CLASSES),
        k.utils.to_categorical(CLASSES[:, None], 6),
        k.utils.normalize(X),
    ]


@case
def initializers(k):
    """The draws differ, so this compares the mean and the spread of two million."""
    spreads = []
    for name in ours.initializers.__all__:
        layer = k.layers.Dense(1000, kernel_initializer=getattr(k.initializers, name)())
        kernel = k.Sequential([k.Input((2000,)), layer]).get_weights()[0]
        spreads += [kernel.mean(), kernel.std()]
    return [spreads]


def as_array(values):
    return np.asarray(values.detach() if hasattr(values, "detach") else values, np.float64)


def difference(first, second):
    """The largest one between two results, as a share of the largest entry of its array."""
    first, second = (r if isinstance(r, dict) else dict(enumerate(r)) for r in (first, second))
    if first.keys() != second.keys():
        return np.inf
    pairs = [(as_array(first[name]), as_array(second[name])) for name in first]
    return max(
        np.abs(a - b).max() / max(np.abs(b).max(), 1e-3) if a.shape == b.shape else np.inf for a, b in pairs
    )


def main(words):
    os.environ.setdefault("KERAS_BACKEND", "torch")
    import keras

    warnings.simplefilter("ignore")
    differences = {}
    for name, run in CASES.items():
        if not words or any(word in name for word in words):
            differences[name] = difference(run(ours), run(keras))
            print(
                f"{differences[name]:8.1e}  {'ok' if differences[name] <= TOLERANCE else 'DIFFERS'}  {name}"
            )
    agreeing = sum(value <= TOLERANCE for value in differences.values())
    print(f"{agreeing} of {len(differences)} cases agree with Keras {keras.__version__} to {TOLERANCE:g}")
    return 0 if agreeing == len(differences) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
