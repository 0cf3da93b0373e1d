"""Draw the test images that the saved convolutional model gets wrong with the most confidence."""

from lab import ROOT, Protocol, main

import backprop
from backprop.plots.verdicts import mistakes_among


def run(protocol: Protocol) -> None:
    data = protocol.lab.data
    assert data.test_x is not None and data.test_y is not None
    model = backprop.load_model(ROOT / "report" / "models" / "best-convnet.npz")
    p = model.predict(data.test_x / 255)
    figure = mistakes_among(data.test_x.reshape(-1, 28, 28), p, data.test_y, data.class_names, 7, columns=7)
    protocol.lab.save_figure("convnet_mistakes", figure, dpi=130)
    protocol.lab.note("convnet_mistakes", {"wrong": int((p.argmax(axis=1) != data.test_y).sum())})


if __name__ == "__main__":
    raise SystemExit(main([run], __doc__))
