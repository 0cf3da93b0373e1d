"""Windows that follow training. Only `--show` opens them."""

import time

from matplotlib import pyplot

from backprop.engine.arrays import Logs
from backprop.engine.callbacks import Callback
from backprop.errors import BackpropError
from backprop.plots.classification import training_panel
from backprop.plots.verdicts import predictions


class LiveWindows(Callback):
    """Redraws a `BackPropagation`'s training panel and predictions, for at most half of the time."""

    def __init__(self) -> None:
        self.panel = pyplot.figure("Training", (11.1, 3.5))
        self.pictures = pyplot.figure("Predictions", (7, 7.8))
        if self.panel.canvas.required_interactive_framework is None:
            pyplot.close(self.panel)
            pyplot.close(self.pictures)
            raise BackpropError("--show needs a display and a toolkit such as tkinter; the PNGs need neither")
        pyplot.show(block=False)
        self._next_drawing = 0.0

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        started = time.perf_counter()
        if started >= self._next_drawing:
            self._draw()
            self._next_drawing = 2 * time.perf_counter() - started

    def _draw(self) -> None:
        training_panel(self.model.history, self.model.batch_a, self.panel)
        predictions(self.model, figure=self.pictures)
        for figure in (self.panel, self.pictures):
            if pyplot.fignum_exists(figure.number):
                figure.canvas.draw()
                figure.canvas.flush_events()

    def wait(self) -> None:
        """Show the final state until the windows are closed."""
        self._draw()
        pyplot.show()
