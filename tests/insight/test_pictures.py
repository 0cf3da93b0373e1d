import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import backprop as nn
from backprop import plots
from backprop.insight import recording
from backprop.insight.any_model import view_of
from backprop.io.data_info import DataInfo
from backprop.io.features import Feature
from backprop.io.scaling import Binning
from backprop.plots.landscapes import landscape
from backprop.plots.verdicts import evidence

X, Y = nn.toy_data("moons", 60)


def texts(axes):
    return [text.get_text() for text in axes.texts]


def trained(epochs, recorder):
    model = nn.Sequential([nn.Input((2,)), nn.Dense(4, "tanh"), nn.Dense(2, "softmax")], seed=0)
    model.compile(nn.SGD(0.5), "sparse_categorical_crossentropy")
    model.fit(X, Y, 60, epochs, verbose=0, callbacks=[recorder])
    return model


def test_the_diagram_shows_values_forward_and_gradients_back(any_kind):
    w, b = [[[0], [0]], [[1, 1], [1, -1]], [[2, 5], [-1, 7]]], [[0, 0], [-1, 0.5], [np.log(3) - 2, 4]]
    forward, backward = plots.network(any_kind(w, b), [1.5, 2.5], 1).axes
    assert {"0.75", "0.25", "7", "b = −1", "y = 1"} <= set(texts(forward))
    assert {"−0.75", "2.25", "4.5", "−1.5", "= 0.25 − 1"} <= set(texts(backward))


def test_every_picture_of_images_draws_for_every_kind_of_model(any_kind, random_weights):
    model = any_kind(*random_weights([64, 12, 3]))
    x, y = np.random.default_rng(0).random((20, 64)), np.arange(20) % 3
    for figure in (
        plots.network(model, x[0], y[0]),
        plots.weights(model),
        plots.predictions(model, x, y),
        plots.mistakes(model, x, y, count=2),
        plots.saliency(model, x, y, count=1),
    ):
        assert figure.axes[0].images


def test_a_students_class_brings_its_own_test_images(student, random_weights):
    model = student(*random_weights([64, 3]))
    model.testX, model.testY = np.random.default_rng(0).random((30, 64)), np.eye(3)[np.arange(30) % 3]
    guesses = [np.argmax(model.w[1] @ (x - 0.5) + model.b[1]) for x in model.testX[:25]]
    assert [int(text[0]) for text in texts(plots.predictions(model).axes[0])] == guesses


def test_a_convnet_of_colour_images_draws(tmp_path):
    layers = [nn.Conv2D(4, 3, activation="relu"), nn.MaxPooling2D(), nn.Flatten(), nn.Dense(1, "sigmoid")]
    model = nn.Sequential([nn.Input((8, 12, 3)), *layers], seed=0)
    x, y = np.random.default_rng(0).random((10, 8, 12, 3)), np.arange(10) % 2
    assert len(plots.weights(model).axes[0].images) == 4
    assert len(plots.saliency(model, x, y, count=2).axes[0].images) == 4
    assert plots.save(plots.network(model, x[0], y[0]), tmp_path / "network").stat().st_size
    with pytest.raises(nn.BackpropError, match="give the examples"):
        plots.predictions(model)


def test_mistakes_come_surest_first():
    model = nn.Sequential([nn.Dense(1, "sigmoid", input_dim=1)])
    model.set_weights([[[1.0]], [0.0]])
    odds = np.array([4, 99, 1 / 9, 3, 19])
    figure = plots.mistakes(model, np.log(odds), [0, 1, 1, 1, 0], class_names=["no", "$yes"])
    assert texts(figure.axes[0]) == ["\\$yes 95%\nis: no", "no 90%\nis: \\$yes", "\\$yes 80%\nis: no"]
    assert "No mistakes in 2" in plots.mistakes(model, [1, 2], [1, 1]).texts[0].get_text()


def test_the_evidence_lies_on_the_pixels_that_the_model_reads():
    w = np.zeros((2, 12, 12))
    w[0, 2, 9], w[1, 8, 3] = 2, 1
    model = nn.Sequential([nn.Dense(2, "softmax", input_dim=144)])
    model.set_weights([w.reshape(2, -1).T, [0, 0]])
    found = evidence(view_of(model), np.ones((12, 12, 1)), np.zeros((12, 12, 1)), 0, 1)
    assert_allclose([found[2, 9], found[8, 3], found[2, 3], found[8, 9]], [2, -1, 0, 0], atol=1e-9)
    assert_allclose([found.max(), found.min()], [2, -1])


def test_the_boundary_is_where_the_two_classes_tie(any_kind):
    model = any_kind([[[0], [0]], [[1, 0], [0, 2]]], [[0, 0], [0, 0]])  # they tie at x1 - 0.5 = 2 (x2 - 0.5)
    (axes,) = plots.decision_boundary(model, X, Y).axes
    x1, x2 = np.vstack([path.vertices for each in axes.collections for path in each.get_paths()]).T
    assert len(x1) > 10
    assert_allclose(x1 - 0.5, 2 * (x2 - 0.5), atol=1e-3)
    assert [len(line.get_xdata()) for line in axes.lines] == [30, 30]


def test_a_recorder_follows_the_training_and_the_pictures_find_it(tmp_path):
    model = trained(2, recorder := nn.Recorder())
    model.fit(X, Y, 60, 1, verbose=0, callbacks=[recorder])
    assert [snapshot.epoch for snapshot in recorder.snapshots] == [0, 1, 2, 3]
    start, end = (nn.diagnose(each, X, Y).layers[1].delta for each in (trained(0, nn.Recorder()), model))
    last_layer = plots.gradient_flow(model, X, Y).axes[-1].lines[0]
    assert_allclose(10 ** last_layer.get_ydata()[[0, -1]], [start, end])
    with Image.open(plots.save(plots.boundary_animation(model, X, Y), tmp_path / "moons")) as gif:
        assert (gif.format, gif.n_frames) == ("GIF", 4)
    assert plots.save(plots.loss_landscape(model, X, Y), tmp_path / "landscape").stat().st_size


def test_a_loop_of_ones_own_can_record_and_a_long_record_is_thinned(student, random_weights):
    model, recorder = student(*random_weights([2, 2])), nn.Recorder()
    with pytest.raises(nn.BackpropError, match="no training of this model was recorded"):
        plots.boundary_animation(model, X, Y)
    for epoch in range(1000):
        model.w[1][0, 0] = epoch
        recorder.record(model)
    epochs = [snapshot.epoch for snapshot in recorder.snapshots]
    assert epochs == [snapshot.theta[0] for snapshot in recorder.snapshots] == [*range(0, 1000, 8), 999]
    assert len(epochs) <= recording.MOST_SNAPSHOTS
    with pytest.raises(nn.BackpropError, match="other layers"):
        plots.gradient_flow(student(*random_weights([2, 3])), X, Y, recorder)


def test_a_record_does_not_keep_its_model_alive():
    recorder = nn.Recorder()
    model, kept = weakref.ref(trained(1, recorder)), weakref.ref(recorder)
    del recorder
    gc.collect()
    assert model() is None and kept() is None


def test_the_landscape_of_a_line_is_its_bowl_and_holds_the_whole_path():
    # With x = ±1 the squared error is the squared distance from the best (w, b), which is (3, 1).
    x, y = np.array([-1.0, 1.0]), np.array([-2.0, 4.0])
    model, recorder = nn.Sequential([nn.Dense(1, input_dim=1)]), nn.Recorder()
    for w, b in [(0, 5), (3, 3), (3, 1)]:
        model.set_weights([[[w]], [b]])
        recorder.record(model)
    land = landscape(model, x, y)
    assert_allclose(land.losses, land.u**2 + land.v[:, None] ** 2, atol=1e-9)
    assert_allclose(np.linalg.norm(land.path, axis=1), [5, 2, 0, 0], atol=1e-9)
    assert land.shares.sum() == pytest.approx(1)


@pytest.mark.parametrize("scale", [0, 1e200, np.nan])
def test_a_broken_network_still_draws(student, random_weights, scale):
    w, b = random_weights([2, 3, 3, 2])
    model = student([scale * each for each in w], b)
    for figure in (
        plots.network(model, X[0], Y[0]),
        plots.gradient_flow(model, X, Y),
        plots.weights(model),
        plots.decision_boundary(model, X, Y),
    ):
        figure.draw_without_rendering()
    assert "C = " in str(nn.explain(model, X[0], Y[0]))


def test_a_picture_that_does_not_suit_the_model_says_why():
    model = nn.Sequential([nn.Dense(1, input_dim=3)])
    x, y = np.ones((4, 3)), np.ones(4)
    for picture, reason in [
        (plots.decision_boundary, "2 inputs, not 3"),
        (plots.saliency, "not images"),
        (plots.mistakes, "chooses one class"),
    ]:
        with pytest.raises(nn.BackpropError, match=reason):
            picture(model, x, y)


def test_a_model_that_averages_mirror_images_is_shown_as_it_predicts():
    model = nn.Sequential([nn.Input((8, 8, 1)), nn.Flatten(), nn.Dense(3, "softmax")], seed=0)
    model.average_mirrored = True
    x = np.random.default_rng(0).normal(size=(5, 8, 8, 1))
    assert texts(plots.predictions(model, x).axes[0]) == [
        f"{p.argmax()} {p.max():.0%}" for p in model.predict(x)
    ]


@pytest.mark.parametrize(
    "layers",
    [
        lambda: [nn.Conv2D(1, 3, padding="same", activation="sigmoid")],
        lambda: [nn.Flatten(), nn.Dense(4, "relu"), nn.Dense(64, "sigmoid"), nn.Reshape((8, 8, 1))],
    ],
)
def test_an_autoencoder_can_be_looked_into(layers):
    model = nn.Sequential([nn.Input((8, 8, 1)), *layers()], seed=0)
    model.compile("sgd", "binary_crossentropy")
    x = np.random.default_rng(0).random((20, 8, 8, 1))
    assert nn.diagnose(model, x, x).loss == pytest.approx(model.evaluate(x, x, verbose=0))
    assert ") / 64" in str(nn.explain(model, x[0], x[0]))
    assert plots.network(model, x[0], x[0]).axes[0].images


@pytest.mark.parametrize("names", [None, ("a", "b", "c", "d")])
def test_a_columns_bins_are_drawn_beside_it_under_its_name(names):
    bins = Binning((0, 1, 2, 3) * 15, (0.0,) * 60, (1.0,) * 60)
    model = nn.Sequential([nn.Dense(1, input_dim=64)])  # as many inputs as an 8 x 8 image has
    model.data_info = DataInfo(features=names and tuple(map(Feature, names)), binning=bins)
    model.set_weights([np.arange(64.0)[:, None], [0]])
    axes = plots.weights(model).axes[0]
    assert axes.images[0].get_array().tolist() == [[w for column in range(4) for w in range(column, 64, 4)]]
    assert axes.get_xlim() == (-0.5, 3.5)
    if names:
        assert tuple(label.get_text() for label in axes.get_xticklabels()) == names
