"""scikit-learn estimators that train as `backprop train` does."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any

import numpy as np

from backprop.engine.arrays import Array
from backprop.engine.network import Network
from backprop.errors import BackpropError, require
from backprop.io.loading import as_dataset
from backprop.workflows import fitting

require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin  # noqa: E402
from sklearn.utils import check_consistent_length, check_random_state  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402


@dataclass(repr=False, eq=False)
class _Estimator(BaseEstimator):  # type: ignore[misc]
    hidden: int | Sequence[int] | None = None
    _: KW_ONLY
    activation: str | None = None
    optimizer: str = "adamw"
    learning_rate: float | None = None
    batch_size: int | None = None
    epochs: int | None = None
    schedule: str | None = None
    initializer: str | None = None
    momentum: float | None = None
    weight_decay: float | None = None
    ema_momentum: float | None = None
    global_clipnorm: float = 0.0
    label_smoothing: float = 0.0
    dropout: float | None = None
    batch_norm: bool = False
    bins: int | None = None
    validation_split: float | None = None
    random_state: int | np.random.RandomState | None = None
    verbose: int = 0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _checked_x(self, X: Any, reset: bool) -> Any:
        """A DataFrame stays as it is, as it may have columns of text. NaN is a missing value."""
        is_table = hasattr(X, "iloc") and X.ndim == 2
        return validate_data(self, X, reset=reset, skip_check_array=is_table, ensure_all_finite="allow-nan")

    def _checked(self, X: Any, y: Any) -> tuple[Any, Array]:
        self.__dict__.pop("model_", None)  # if this fit fails, the last one's model must not answer for it
        name = getattr(y, "name", None)
        self._target = name if isinstance(name, str) else None
        y = validate_data(self, y=y)
        X = self._checked_x(X, reset=True)
        check_consistent_length(X, y)
        if len(y) < 2:
            raise BackpropError("there is only 1 sample; training needs at least 2")
        return X, y

    def _train(self, X: Any, y: Array, labels: tuple[str, ...] | None = None) -> None:
        given = {each.name: getattr(self, each.name) for each in fields(_Estimator)}  # not a subclass's own
        share, bins, seed, verbose = map(given.pop, ("validation_split", "bins", "random_state", "verbose"))
        if not isinstance(seed, (int, np.integer)):  # a number is the command's --seed
            seed = check_random_state(seed).randint(2**31 - 1)
        data = as_dataset((X, y), task="classify" if labels else "regress", pixels=False)
        data = replace(data, target=self._target, labels=labels, class_names=labels)  # for a saved model
        self.settings_ = fitting.settings_for(data, **{k: v for k, v in given.items() if v is not None})
        prepared = fitting.prepare(data, share, seed, bins)
        self.model_, self.best_epoch_ = fitting.fit(prepared, self.settings_, seed, verbose=verbose)
        self.loss_curve_ = self.model_.history["loss"]

    def _outputs(self, X: Any) -> Array:
        """In float64: in float32, a row's last digits depend on its place among the others."""
        check_is_fitted(self)
        trained, info = self.model_.network, self.model_.data_info
        network = Network(trained.architecture, np.float64).copy_from(trained)
        inputs = info.in_blocks(self._checked_x(X, reset=False))
        return info.outputs(np.concatenate(list(map(network.predict, inputs))))


class BackpropClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A network that ends in a softmax. Its parameters are the settings of `backprop train`.

    Those left as None are chosen to suit the data, and `settings_` shows them after a fit.
    """

    def fit(self, X: Any, y: Any) -> BackpropClassifier:
        X, y = self._checked(X, y)
        check_classification_targets(y)
        self.classes_, indices = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise BackpropError(f"y has only 1 class, {self.classes_[0]}, so there is nothing to learn")
        self._train(X, indices, tuple(map(str, self.classes_)))
        return self

    def predict_proba(self, X: Any) -> Array:
        """(rows, classes), in the order of `classes_`."""
        return self._outputs(X)

    def predict(self, X: Any) -> Array:
        best = self._outputs(X).argmax(axis=1)
        labels: Array = self.classes_[best]
        return labels


class BackpropRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A network that ends in one number. Its parameters are the settings of `backprop train`.

    Those left as None are chosen to suit the data, and `settings_` shows them after a fit.
    """

    def fit(self, X: Any, y: Any) -> BackpropRegressor:
        self._train(*self._checked(X, y))
        return self

    def predict(self, X: Any) -> Array:
        return self._outputs(X)[:, 0]
