"""How Keras' modules answer for names: those that stand for a string, and those that we do not have."""

from collections.abc import Callable, Mapping
from typing import Any, NoReturn, Self

from backprop.errors import BackpropError, unknown


class NamedFunction(str):
    """A function such as `activations.relu`. It is also its own name, which a layer or a file can take."""

    function: Callable[..., Any]

    def __new__(cls, name: str, function: Callable[..., Any]) -> Self:
        made = super().__new__(cls, name)
        made.function = function
        return made

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


def refusal(name: str, reason: str) -> Any:
    """A class that can be imported, as scripts import more than they use, but not made."""

    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise BackpropError(f"{name} is not supported: {reason}")

    return type(name, (), {"__new__": refuse, "load_data": refuse})


def other_names(module: Mapping[str, Any], left_out: Mapping[str, str]) -> Callable[[str], Any]:
    """A module's `__getattr__`. `left_out` gives, for each reason, the names in Keras that it applies to."""

    def find(name: str) -> Any:
        for reason, names in left_out.items():
            if name in names.split():
                return refusal(name, reason)
        raise AttributeError(str(unknown(f"name in {module['__name__']}", name, module["__all__"])))

    return find
