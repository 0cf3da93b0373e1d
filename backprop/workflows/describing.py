"""A few lines that say what training makes of a data set."""

from backprop.errors import listed, plural
from backprop.io.features import count_missing, counted, unnamed_features
from backprop.workflows.fitting import Prepared

_NAMES_SHOWN = 12


def describe(prepared: Prepared) -> list[str]:
    """The task, what became of each column, and how the rows are split."""
    data = prepared.data
    target = "the label" if data.target is None else repr(data.target)
    if data.class_names is None:
        lines = [f"regressing on {target}"]
    else:
        classes = listed(data.class_names, _NAMES_SHOWN)
        lines = [f"classifying {target} into {len(data.class_names)} classes: {classes}"]

    features = data.features or unnamed_features(data.train_x.shape[1])
    if data.image_shape is not None:
        lines.append(f"inputs: {' x '.join(map(str, data.image_shape))} pixels")
    else:
        numbers = [name for name, categories, _ in features if categories is None]
        categorical = [f"{name} ({len(categories)})" for name, categories, _ in features if categories]
        for kind, names in (("numbers", numbers), ("categories", categorical)):
            if names:
                lines.append(f"{kind} in {plural(len(names), 'column')}: {listed(names, _NAMES_SHOWN)}")
    lines += data.notes
    if (missing := count_missing(data.train_x, features)).any():
        lines.append(f"filled in from the training rows: {counted(missing, features, 'missing value')}")
    tests = "" if data.test_x is None else f", {len(data.test_x):,} to test"
    return [
        *lines,
        f"rows: {len(prepared.training):,} to train on, {len(prepared.held):,} to validate{tests}",
    ]
