"""The fitters of `fit`, as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from shiftlearn.blackbox.design.layout import Batch
from shiftlearn.blackbox.fit.methods import fitter_for
from shiftlearn.core.bits import Array, Bits, seeded
from shiftlearn.core.errors import InputError
from shiftlearn.core.limits import require_range
from shiftlearn.functions.netlist import default_names


class OnBits(BaseEstimator):  # type: ignore[misc]
    """An estimator that cuts each column of numbers into bits."""

    max_thresholds: int

    def _learn_bits(self, values: Array) -> tuple[list[str], Bits]:
        """Choose the cuts, and return the bits' names and these rows' bits."""
        require_range("max_thresholds", self.max_thresholds, 1)
        columns = getattr(self, "feature_names_in_", default_names(self.n_features_in_))
        cuts = [self._cuts(column) for column in values.T]
        self.columns_ = np.repeat(np.arange(len(cuts)), list(map(len, cuts)))
        self.thresholds_ = np.concatenate(cuts)
        binary = ((values == 0) | (values == 1)).all(axis=0)
        names = [
            str(columns[j]) if binary[j] else f"{columns[j]}>{_spelled(cut, values[:, j])}"
            for j, cut in zip(self.columns_, self.thresholds_, strict=True)
        ]
        return names, self._bits(values)

    def _checked_bits(self, X: ArrayLike) -> Bits:
        check_is_fitted(self)
        return self._bits(validate_data(self, X, reset=False))

    def _cuts(self, column: Array) -> Array:
        levels = np.unique(column).astype(np.float64)
        if np.isin(levels, (0, 1)).all():
            return np.array([0.5])
        if len(levels) <= self.max_thresholds + 1:
            return (levels[:-1] + levels[1:]) / 2 if len(levels) > 1 else levels
        return np.unique(np.quantile(column, np.linspace(0, 1, self.max_thresholds + 2)[1:-1]))

    def _bits(self, values: Array) -> Bits:
        return np.ascontiguousarray(values[:, self.columns_] > self.thresholds_, dtype=np.uint8)


class RuleClassifier(ClassifierMixin, OnBits):  # type: ignore[misc]
    """A Boolean rule for two classes, fitted on every row. Use `fit` to have it audited.

    A column of 0s and 1s is an input as it stands. Any other becomes up to `max_thresholds` inputs
    such as `age>40`, cut at its quantiles. After fitting, `rule_` is a function of those inputs
    that is true for `classes_[1]`, and `rule_.formula()` spells it out.
    """

    def __init__(
        self, method: str = "auto", *, max_thresholds: int = 7, random_state: Any = 0
    ) -> None:
        self.method = method
        self.max_thresholds = max_thresholds
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        fitter = fitter_for(self.method)
        values, y = validate_data(self, X, y)
        check_classification_targets(y)
        if (kind := type_of_target(y, input_name="y")) != "binary":
            raise InputError(f"Only binary classification is supported, and y is {kind}.")
        self.classes_, labels = np.unique(y, return_inverse=True)
        names, x = self._learn_bits(values)
        rng = seeded(int(check_random_state(self.random_state).randint(2**31)), "fit")
        fitted = fitter.fit(Batch.of(x), labels.astype(np.uint8), rng)
        self.rule_ = fitted.rule.named(names)
        return self

    def predict(self, X: ArrayLike) -> Array:
        bits = self._checked_bits(X)
        classes: Array = self.classes_[self.rule_.evaluate(bits)]
        return classes


def _spelled(cut: float, column: Array) -> str:
    """The cut to six digits, or to as many more as it takes to split the column alike."""
    texts = (f"{cut:.{digits}g}" for digits in range(6, 18))
    return next(
        t for t in texts if np.array_equal(column > np.float64(t), column > np.float64(cut))
    )
