"""The check that everything the course's automated tests call is there, and can be called."""

from collections.abc import Iterator
from types import ModuleType

from backprop.course.hosting.solution import accepts
from backprop.course.rules import FUNCTIONS, METHODS


def misnamed(module: ModuleType) -> Iterator[str]:
    """A line for each kind of departure from the fixed names and signatures."""
    network = getattr(module, "BackPropagation", None)
    missing = [name for name in FUNCTIONS if not callable(getattr(module, name, None))]
    missing += [name for name in METHODS if not hasattr(network, name)] if network else ["BackPropagation"]
    if missing:
        yield f"these fixed names are missing: {', '.join(missing)}"
    for owner, signatures in ((module, FUNCTIONS), (network, METHODS)):
        for name, parameters in signatures.items():
            if owner is None or name in missing:
                continue
            function = getattr(owner, name)
            # A static or class method takes no `self`, and `backward` may take y alone.
            plain = owner is module or isinstance(vars(owner).get(name), (staticmethod, classmethod))
            self = [] if plain else ["self"]
            calls = [parameters, ["y"]] if name == "backward" else [parameters]
            fits = any(accepts(function, *self, *call) for call in calls)
            if name in ("__init__", "sgd"):  # these are called with their defaults, and by keyword
                fits = accepts(function, *self) and accepts(function, *self, **dict.fromkeys(parameters))
            if not fits:
                defaults = ", each with a default" if name in ("__init__", "sgd") else ""
                yield f"the fixed signature is {name}({', '.join(parameters)}){defaults}; yours differs"
