"""Right code in place of a student's methods that have already lost their marks."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from backprop.course.examiner import reference
from backprop.course.examiner.attributes import centred, layer, store
from backprop.course.examiner.comparing import close, flat
from backprop.course.hosting.loading import quietly

if TYPE_CHECKING:
    from backprop.course.examiner.bench import Bench


class StandIns:
    """Installs, on the bench's network, those that its setup names."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        net = bench.net
        self._own: dict[str, Any] = {name: getattr(net, name, None) for name in ("forward", "backward")}
        stand_ins = {
            "softmax": reference.softmax,
            "loss": reference.loss,
            "forward": self.forward,
            "backward": self.backward,
            "predict": lambda x, *_, **__: int(np.argmax(net.forward(x))),
            "predict_pct": lambda j, *_, **__: float(flat(net.a[-1])[j]),
        }
        for name in bench.setup.stand_ins:
            if name in stand_ins:
                setattr(net, name, stand_ins[name])

    def forward(self, x: Any, *_: Any, **__: Any) -> Any:
        bench, net = self.bench, self.bench.net
        net.a[0] = np.zeros(784)
        if "forward" not in bench.student.stuck:  # theirs goes first, for its scaling and its array layouts
            quietly(self._own["forward"], np.array(x))
        a0 = layer(net, "a", 0).ravel()
        a0 = a0 if a0.size == 784 and a0.std() > 0 else centred(x)
        z, a = reference.forward(bench.parameters(), a0, bench.activation)
        for l in range(bench.L):
            store(net, "z", l, z[l])
            store(net, "a", l, a[l])
        return net.a[bench.L - 1]

    def backward(self, *args: Any, **kwargs: Any) -> Any:
        bench, net = self.bench, self.bench.net
        y = kwargs["y"] if "y" in kwargs else next(arg for arg in args if np.size(arg) == bench.sizes[-1])
        gradient = reference.gradient(bench.parameters(), bench.state("a")[0], flat(y), bench.activation)
        for i, part in enumerate(gradient):
            name, l = ("dw", "db")[i % 2], i // 2 + 1
            so_far = layer(net, name, l)
            adds = self.accumulates and so_far.size == part.size
            store(net, name, l, part + so_far.reshape(part.shape) if adds else part)
        return net.dw, net.db

    @cached_property
    def accumulates(self) -> bool:
        """Whether the student's own `backward` adds to dw and db, as their `sgd` will then expect."""
        bench = self.bench
        if "backward" in bench.student.stuck or self._own["backward"] is None:
            return False
        bench.clear_gradients()
        bench.forward(0)
        once, twice = (quietly(bench.backward, 0, self._own["backward"]) for _ in range(2))
        bench.clear_gradients()
        pairs = zip(once or [], twice or [])
        return any(np.abs(first).sum() > 1e-9 and close(second, 2 * first) for first, second in pairs)
