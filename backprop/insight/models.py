"""Which view suits a model."""

from typing import Any

from backprop.engine.arrays import Array
from backprop.errors import BackpropError
from backprop.insight.class_view import ClassView
from backprop.insight.views import View

_COURSEWORK_NAMES = "L", "w", "b", "a", "forward", "backward"


def view_of(model: Any) -> View:
    view: View = _kind_of_view(model)(model)
    return view


def weights_of(model: Any) -> tuple[Array, Array]:
    """What a view's `theta` and `state` would be, without the cost of making one."""
    weights: tuple[Array, Array] = _kind_of_view(model).weights_of(model)
    return weights


def _kind_of_view(model: Any) -> Any:
    missing = [name for name in _COURSEWORK_NAMES if not hasattr(model, name)]
    if not missing:
        return ClassView
    # Imported here, since the graded script draws its figures without it.
    from backprop.insight.sequential_view import SequentialView
    from backprop.keras.sequential import Sequential

    if isinstance(model, Sequential):
        return SequentialView
    given = (
        f"the class {model.__name__} itself" if isinstance(model, type) else f"this {type(model).__name__}"
    )
    raise BackpropError(
        f"the model must be a Sequential, or have the coursework's names; {given} has no {missing[0]}"
    )
