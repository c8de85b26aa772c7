"""Kernel SVMs: fitted by scikit-learn, kept and evaluated as plain arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sceneparse.scene.objects import Flags, Floats, Integers

_FEWEST_OF_EACH = 15
_MOST_SUPPORT = 1000


def _polynomial_map(features: Floats) -> Floats:
    """Vectors whose inner products are the kernel (1 + x.y)^2."""
    padded = np.hstack([np.ones((len(features), 1)), features])
    first, second = np.triu_indices(padded.shape[1])
    return np.asarray(padded[:, first] * padded[:, second] * np.where(first == second, 1, np.sqrt(2)))


@dataclass(frozen=True, eq=False)
class PolynomialSvm:
    """A binary SVM with a quadratic kernel, its margin scaled to log-odds (Platt).

    It is solved in the kernel's own feature space, so fitting is linear in the examples. Features are clipped
    to the range seen in training, because a polynomial extrapolates wildly. The first feature must be a
    guess at the log-odds: with too few examples to learn from, that is the answer.

    Attributes:
        ranges: (4, features) lowest, highest, mean and spread.
        weights: in the kernel's feature space; empty if it was not fitted.
    """

    ranges: Floats
    weights: Floats

    @classmethod
    def unfitted(cls) -> Self:
        """The machine that answers with the first feature."""
        return cls(np.zeros((4, 0)), np.zeros(0))

    @classmethod
    def fit(cls, features: Floats, truth: Flags, cost: float = 0.05) -> Self:
        """Fits (examples, features) to (examples,) flags."""
        from sklearn.linear_model import LogisticRegression
        from sklearn.svm import LinearSVC

        if min(truth.sum(), (~truth).sum()) < _FEWEST_OF_EACH:
            return cls.unfitted()
        low, high = np.percentile(features, [0.2, 99.8], axis=0)
        spread = (features.std(0) + 1e-3) * np.sqrt(features.shape[1])
        machine = cls(np.stack([low, high, features.mean(0), spread]), np.zeros(0))
        mapped = machine._map(features)
        weights = LinearSVC(C=cost, dual=False, fit_intercept=False, tol=1e-3).fit(mapped, truth).coef_[0]
        platt = LogisticRegression().fit(mapped @ weights[:, None], truth)
        weights = weights * platt.coef_[0, 0]
        weights[0] += platt.intercept_[0]
        return cls(machine.ranges, weights)

    def _map(self, features: Floats) -> Floats:
        low, high, mean, spread = self.ranges
        return _polynomial_map((features.clip(low, high) - mean) / spread)

    def __call__(self, features: Floats) -> Floats:
        """(examples,) log-odds."""
        return self._map(features) @ self.weights if self.weights.size else features[:, 0]


@dataclass(frozen=True, eq=False)
class RbfSvm:
    """One-against-all SVMs with the kernel exp(-|x - y|^2 / 2), for sparse features of about unit length.

    Attributes:
        rows, columns, values: the nonzero entries of the support vectors.
        coefficients: (support vectors + 1, classes), with the intercepts last.
    """

    rows: Integers
    columns: Integers
    values: Floats
    coefficients: Floats

    @classmethod
    def fit(cls, features: Floats, labels: Integers, classes: int) -> Self:
        """Fits (examples, features) to class indices. A class with no examples scores -1 everywhere."""
        from sklearn.metrics.pairwise import rbf_kernel
        from sklearn.svm import SVC

        features, labels = features[:_MOST_SUPPORT], labels[:_MOST_SUPPORT]
        coefficients = np.zeros((len(labels) + 1, classes), dtype=np.float32)
        coefficients[-1] = -1
        if len(set(labels)) > 1:
            kernel = rbf_kernel(features, gamma=0.5)
            for label in np.unique(labels):
                machine = SVC(C=4, kernel="precomputed").fit(kernel, labels == label)
                coefficients[machine.support_, label] = machine.dual_coef_[0]
                coefficients[-1, label] = machine.intercept_[0]
        rows, columns = np.nonzero(features)
        return cls(rows.astype(np.int32), columns.astype(np.int32), features[rows, columns], coefficients)

    def __call__(self, features: Floats) -> Floats:
        """(classes,) margins for one feature vector."""
        terms = self.values * (self.values - 2 * features[self.columns])
        distances = np.bincount(self.rows, terms, len(self.coefficients) - 1) + features @ features
        return np.asarray(np.append(np.exp(-distances / 2), 1) @ self.coefficients)
