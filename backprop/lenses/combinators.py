"""Layers made of other maps. Each keeps its inner runs in `work.scratch` for the way back."""

import numpy as np

from backprop.engine.arrays import Array
from backprop.engine.layers.base import Workspace
from backprop.lenses.composition import Rope, spans
from backprop.lenses.steps import Composite, Function, MapLayer, Run, Step


class Parallel(MapLayer):
    """(f @ g)(θ, φ, x, u) = (f(θ, x), g(φ, u))."""

    def __init__(self, factors: Rope[Composite], target: int, parameters: int) -> None:
        super().__init__(target, parameters)
        self.factors = factors

    def forward(self, x: Array, work: Workspace) -> Array:
        if work.scratch is None:
            maps = self.factors.items
            theta, dtheta = self.vectors(x, work)
            own = spans(f.parameters for f in maps)
            runs = [Run(f.steps, theta[s], dtheta[s], work.needs_dx) for f, s in zip(maps, own, strict=True)]
            inputs, outputs = spans(f.source for f in maps), spans(f.target for f in maps)
            work.scratch = list(zip(runs, inputs, outputs, strict=True))
        return np.concatenate([run.forward(x[:, inputs]) for run, inputs, _ in work.scratch], axis=1)

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        dxs = [run.backward(dy[:, outputs]) for run, _, outputs in work.scratch]
        return np.concatenate(dxs, axis=1) if work.needs_dx else work.dx


class Reparametrised(MapLayer):
    """g(φ, x) = f(r(φ), x);  dφ is r's reverse derivative of dθ."""

    def __init__(self, f: Composite, r: Composite) -> None:
        super().__init__(f.target, r.source)
        self.f, self.r = f, r

    def forward(self, x: Array, work: Workspace) -> Array:
        outer = Run.without_parameters(self.r.steps)
        theta = outer.forward(self.vectors(x, work)[0][None])[0].copy()
        dtheta = np.zeros_like(theta)
        inner = Run(self.f.steps, theta, dtheta, work.needs_dx)
        work.scratch = outer, inner, dtheta
        return inner.forward(x)

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        outer, inner, dtheta = work.scratch
        dx: Array = inner.backward(dy)
        if self.parameters:
            work.grads[0][...] = outer.backward(dtheta[None])[0]
        return dx


class LastFirst(Reparametrised):
    """g(φ, x) = f(φ[order], x), where φ lists the parameters of f's last step first."""

    def __init__(self, f: Composite) -> None:
        n, backwards = f.parameters, spans(step.parameters for step in reversed(f.steps))
        self.order = order = np.concatenate([np.arange(s.start, s.stop) for s in reversed(backwards)])
        inverse = np.argsort(order)
        reorder = Function(n, lambda x: x[:, order], lambda x, y, dy: dy[:, inverse])
        super().__init__(f, Composite(0, n, n, Rope(Step(reorder))))


class Batched(MapLayer):
    """g(θ, x₁, ..., xₙ) = mean f(θ, xᵢ)."""

    def __init__(self, f: Composite, size: int) -> None:
        super().__init__(f.target, f.parameters)
        self.f, self.size = f, size

    def forward(self, x: Array, work: Workspace) -> Array:
        work.scratch = run = Run(self.f.steps, *self.vectors(x, work), work.needs_dx)
        each = run.forward(x.reshape(len(x) * self.size, self.f.source))
        return each.reshape(len(x), self.size, self.target).sum(axis=1) / self.size

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        dx = work.scratch.backward(np.repeat(dy / self.size, self.size, axis=0))
        return dx.reshape(x.shape) if work.needs_dx else work.dx


class Underlying(MapLayer):
    """g(θ, x) = f(θ, x), where θ is now an input like x, so that each row has its own."""

    def __init__(self, f: Composite) -> None:
        super().__init__(f.target)
        self.f = f

    def forward(self, x: Array, work: Workspace) -> Array:
        count = self.f.parameters
        thetas = x[:, :count].copy()
        dthetas = np.zeros_like(thetas)
        runs = [Run(self.f.steps, theta, dtheta) for theta, dtheta in zip(thetas, dthetas, strict=True)]
        work.scratch = runs, dthetas
        return np.concatenate([run.forward(row[None, count:]) for run, row in zip(runs, x, strict=True)])

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        runs, dthetas = work.scratch
        dx = np.concatenate([run.backward(row[None]) for run, row in zip(runs, dy, strict=True)])
        return np.concatenate([dthetas, dx], axis=1)


class Parametrised(MapLayer):
    """The reverse of `Underlying`: f's first inputs become parameters, whose gradient sums over the rows."""

    def __init__(self, f: Composite, parameters: int) -> None:
        super().__init__(f.target, parameters)
        self.f = f

    def forward(self, x: Array, work: Workspace) -> Array:
        work.scratch = run = Run.without_parameters(self.f.steps)
        thetas = np.repeat(work.params[0][None], len(x), axis=0)
        return run.forward(np.concatenate([thetas, x], axis=1))

    def backward(self, x: Array, y: Array, dy: Array, work: Workspace) -> Array:
        both: Array = work.scratch.backward(dy)
        work.grads[0][...] = both[:, : self.parameters].sum(axis=0)
        return both[:, self.parameters :]
