"""Training through a student's own methods and activations, which may take only one example at a time."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from backprop.engine.arrays import Array
from backprop.engine.layers.activations import softmax
from backprop.errors import BackpropError, signature


def overrides(bp: Any, *methods: str) -> bool:
    """Whether any of these methods has been replaced, in a subclass, the class or the instance."""
    functions = (getattr(getattr(bp, name), "__func__", None) for name in methods)
    return any(
        function is not bp._own_methods[name] for name, function in zip(methods, functions, strict=True)
    )


def takes_batches(bp: Any, *methods: str) -> bool:
    """Whether these methods, with the present `phi` and `phi_d`, can be given a whole batch."""
    if overrides(bp, *methods):
        return False
    if (bp.phi, bp.phi_d) in bp.activations.values():
        return True
    sizes = {len(w) for w in bp.w[1 : bp.L - 1]}
    return all(_same_on_columns(function, size) for function in (bp.phi, bp.phi_d) for size in sizes)


def _same_on_columns(function: Callable[[Array], Any], size: int) -> bool:
    """Whether a function that was written for one vector gives the same on a matrix of them."""
    z = np.random.default_rng(0).standard_normal((6, size)) * np.logspace(-2, 1.5, 6)[:, None]
    z[0], z[1] = -np.abs(z[0]), np.abs(z[1])
    with np.errstate(all="ignore"):
        one_by_one = [np.broadcast_to(function(vector.copy()), vector.shape) for vector in z]
        try:
            together = np.broadcast_to(function(z.T.copy()), z.T.shape)
        except Exception:  # whatever it dislikes about a matrix, it will be given vectors
            return False
        return bool(np.allclose(together.T, one_by_one, 1e-12, 0))


def one_by_one(bp: Any, x: Array, y: Array | None = None) -> tuple[list[Array], Array]:
    """Call `forward` on each row of x; given y, `backward` too, leaving the mean gradient in `dw` and `db`.

    Returns each layer's `a`, and the logits, with a column for each row as a batch would have them.
    """
    seen = []
    totals = [np.zeros(np.shape(tensors[l])) for l in range(1, bp.L) for tensors in (bp.w, bp.b)]
    gradients = own_gradients(bp)
    for row, example in enumerate(x):
        returned = bp.forward(example.copy())
        last = bp.a[bp.L - 1] if returned is None else returned
        values = *bp.a[: bp.L - 1], last, bp.z[bp.L - 1]
        seen.append([np.array(vector, float).ravel() for vector in values])
        if y is not None:
            for total, part in zip(totals, gradients(example, y[row]), strict=True):
                total += part
    if y is not None:
        means = [total / len(x) for total in totals]
        bp.dw, bp.db = [bp.dw[0], *means[::2]], [bp.db[0], *means[1::2]]
    *a, logits = (np.transpose(layer) for layer in zip(*seen, strict=True))
    if not np.allclose(softmax(logits.T).T, a[-1]):  # a student's forward need not fill in z
        a[-1] = np.maximum(a[-1], np.finfo(float).tiny)
        logits = np.log(a[-1])
    return a, logits


def taking_x_and_y(backward: Callable[..., Any]) -> Callable[[Array, Array], Any]:
    """A student's `backward`, whether it has the skeleton's form (x, y) or the handout's, (y)."""
    parameters = signature(backward).parameters
    if "x" in parameters and "y" in parameters:
        return lambda x, y: backward(x=x, y=y)
    names = [name for name, each in parameters.items() if each.kind == each.POSITIONAL_OR_KEYWORD]
    needed = sum(parameters[name].default is inspect.Parameter.empty for name in names)
    starts_with_target = names[0] == "y" if "y" in names else 1 in (needed, len(names))
    return (lambda x, y: backward(y)) if starts_with_target and needed <= 1 else backward


def own_gradients(bp: Any) -> Callable[[Array, Array], list[Array]]:
    """(x, y) -> [dw[1], db[1], dw[2], ...] by the instance's `backward`; call `forward` first."""
    backward = taking_x_and_y(bp.backward)

    def gradients(x: Array, y: Array) -> list[Array]:
        # Zeros first, as a student's backward may add to them.
        bp.dw, bp.db = ([np.zeros(np.shape(p)) for p in group] for group in (bp.w, bp.b))
        returned = backward(x.copy(), y.copy())
        dw, db = bp.dw, bp.db
        if isinstance(returned, (tuple, list)) and len(returned) == 2 and not np.any(db[-1]):
            db, dw = sorted(returned, key=lambda tensors: np.size(tensors[-1]))  # returned, not stored
        groups = ("dw", dw, bp.w), ("db", db, bp.b)
        # Counted from the end, as a returned list may have no entry for the input layer.
        return [_like(f"{name}[{l}]", d[l - bp.L], p[l]) for l in range(1, bp.L) for name, d, p in groups]

    return gradients


def _like(name: str, gradient: Array, parameter: Array) -> Array:
    gradient, shape = np.asarray(gradient), np.shape(parameter)
    if gradient.squeeze().shape != np.asarray(parameter).squeeze().shape:
        raise BackpropError(f"after backward, {name} has shape {gradient.shape}, but must have {shape}")
    return gradient.reshape(shape)
