"""Running a student's `sgd` on examples that we know, and recording each step that the weights take."""

import numbers
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType
from typing import Any

import numpy as np

from backprop.course.examiner.bench import Bench
from backprop.course.examiner.comparing import quietly
from backprop.course.examiner.student import EXAMPLES, SMALL_SIZE, CheckEnded, raise_if_ours, trim
from backprop.course.hosting.limits import OutOfTime
from backprop.engine.arrays import Array
from backprop.graded.adapter import replaced


class _SeenEnough(BaseException):
    pass


@dataclass(frozen=True)
class Plan:
    """A call of `sgd` on the examples, repeated to `rows`."""

    rows: int
    batch_size: int
    epochs: int
    kept: int  # the steps whose weights are recorded; any more are only counted
    limit: int  # the call is cut short after this many

    @property
    def steps(self) -> int:
        """How many a right `sgd` takes."""
        return self.epochs * (self.rows // self.batch_size)

    def __str__(self) -> str:
        return f"sgd(batch_size={self.batch_size}, epochs={self.epochs}) on {self.rows} examples"


class Recording:
    """What one call of `sgd` did.

    `path` has the parameters before the first step, and after each that is kept. `inputs` has each a[0] that
    `backward` was called on. `error` is the exception that ended the call, if one did.
    """

    def __init__(self, bench: Bench, plan: Plan, epsilon: float) -> None:
        self.bench = bench
        self.plan = plan
        self.epsilon = epsilon
        self.path = [bench.parameters()]
        self.steps = 0
        self.inputs: dict[bytes, Array] = {}
        self.order: list[bytes] = []  # the keys of the first few, in turn
        self.backward_calls = 0
        self.error: BaseException | None = None
        self._latest = self.path[0]
        self._sample = b""
        self._sample = self._sample_now()
        self._moved: Array | None = None  # which of the sample's entries the present step has moved

        net, chosen, tests = bench.bp, np.arange(plan.rows) % EXAMPLES, bench.student.paper.rows[1]
        net.trainX, net.trainY = bench.rows[chosen], bench.row_labels[chosen]
        for name in ("testX", "testY") if plan.rows > SMALL_SIZE else ():
            quietly(lambda each: setattr(net, each, getattr(net, each)[np.arange(tests) % EXAMPLES]), name)
        bench.clear("dw", "db", "delta")
        try:
            self._train()
        except CheckEnded:
            raise
        except _SeenEnough:
            pass
        except (Exception, SystemExit, OutOfTime) as error:
            raise_if_ours(error)
            self.error = error
            traceback.clear_frames(error.__traceback__)
        trim(net)
        bench.student.timer.restart()
        if self.steps < plan.limit:
            self._look()
            self._end_step()

    def _train(self) -> None:
        bench, plan, net, train = self.bench, self.plan, self.bench.bp, self.bench.student.solution.train
        quick = {"evaluate": staticmethod(_on_a_few(net.evaluate))} if hasattr(net, "evaluate") else {}
        bench.student.timer.restart()
        with replaced(type(net), quick):  # not on `net`, which may be pickled
            sys.settrace(self._on_call)
            try:
                train(net, plan.batch_size, self.epsilon, plan.epochs, bench.setup.as_main)
            finally:
                sys.settrace(None)

    def _on_call(self, frame: FrameType, event: str, arg: object) -> Any:
        """Python calls this before every function, and an `sgd` calls some between any two steps."""
        is_backward = frame.f_code.co_name == "backward"
        if is_backward or self.backward_calls < 2:  # if it trains through `backward`, we need look only there
            self._look()
        if is_backward:
            self.backward_calls += 1
            if self.backward_calls % 16 == 0:
                self.bench.student.timer.restart()  # slow is not stuck
            self._end_step()
        most_calls = 2 * self.plan.limit * self.plan.batch_size + 200
        if self.steps >= self.plan.limit or self.backward_calls > most_calls:
            raise _SeenEnough
        frame.f_trace_lines = False
        return self._on_return if is_backward and len(self.order) < 10 * EXAMPLES else None

    def _on_return(self, frame: FrameType, event: str, arg: object) -> None:
        """Only now is a[0] the example's, if `backward` calls `forward` itself."""
        size = self.bench.sizes[0]
        if event == "return" and size in (a0 := self.bench.layer("a", 0)).shape:
            rows = np.moveaxis(a0, a0.shape.index(size), -1).reshape(-1, size)
            self.order += [row.tobytes() for row in rows]
            if len(self.inputs) < EXAMPLES:
                self.inputs |= {row.tobytes(): row for row in rows[:EXAMPLES]}

    def _look(self) -> None:
        """An update may be half done. It is over by the next `backward`, or when a weight moves again."""
        sample = self._sample_now()
        if sample == self._sample:
            return
        moved = np.ones(1, bool)  # if an array has changed shape
        if len(sample) == len(self._sample):
            moved = np.frombuffer(sample, np.int64) != np.frombuffer(self._sample, np.int64)
        if self._moved is not None and (moved & self._moved).any():
            self._end_step()
        self._moved = moved if self._moved is None else moved | self._moved
        self._sample = sample
        if self.steps < self.plan.kept:
            self._latest = self.bench.parameters()

    def _end_step(self) -> None:
        if self._moved is not None:
            if self.steps < self.plan.kept:
                self.path.append(self._latest)
            self.steps, self._moved = self.steps + 1, None
            self.bench.student.timer.restart()

    def _sample_now(self) -> bytes:
        """A few hundred entries of each array of parameters, which are quick to compare."""
        net = self.bench.bp
        try:
            arrays = (np.asarray(each[l], float) for l in range(1, self.bench.L) for each in (net.w, net.b))
            return b"".join([array.ravel()[:: array.size // 500 * 2 + 1].tobytes() for array in arrays])
        except LookupError, TypeError, ValueError:  # it is rebuilding the lists
            return self._sample


def _on_a_few(evaluate: Callable[..., Any]) -> Callable[..., Any]:
    """`evaluate` on four examples, not a thousand: quick, and no more than the training set now holds."""

    def few(value: Any) -> Any:
        if isinstance(value, numbers.Integral):
            return min(value, 4)
        return value[:4] if isinstance(value, np.ndarray) and value.ndim else value

    def call(*args: Any, **kwargs: Any) -> Any:
        # A failure here is `check_evaluate`'s to report, and may only be the fault of our small data.
        result = quietly(lambda: evaluate(*map(few, args), **{k: few(v) for k, v in kwargs.items()}))
        return 0.0 if result is None else result

    return call
