"""The consensus messages of distributed convex belief propagation (Schwing, Hazan, Pollefeys, Urtasun 2011).

Each of the k parts that hold a variable has its own belief b_p about it, and adds a message nu_p to its
unaries. These are the Lagrange multipliers of the constraint that the k beliefs are equal.
"""

import numpy as np

from sceneparse.cluster.ragged import Ids, entries, row_starts
from sceneparse.graph.arrays import Floats, Ints

_TINY = 1e-300
# All shared variables move at once, so coupled ones overshoot. A step halves when it turns back.
_SHRINK, _GROW, _LEAST_STEP = 0.5, 1.2, 1 / 64


class Boundary:
    """The shared variables. A copy is one part's hold on one; arrays over copies list part after part."""

    def __init__(self, ids: list[Ids], num_labels: list[Ints], degrees: list[Ids]) -> None:
        names, first, self._variable, self.holders = np.unique(
            np.concatenate(ids), return_index=True, return_inverse=True, return_counts=True
        )
        lengths = np.concatenate(num_labels)
        self._lengths = lengths[first]
        if (wrong := np.flatnonzero(lengths != self._lengths[self._variable])).size:
            variable = self._variable[wrong[0]]
            raise ValueError(
                f"variable {names[variable]} has {self._lengths[variable]} labels in one part "
                f"and {lengths[wrong[0]]} in another"
            )
        self._starts = row_starts(self._lengths)
        self._label = entries(self._starts[self._variable], lengths)
        self._copy_cuts = np.cumsum([len(own) for own in ids])[:-1]
        self._label_cuts = np.cumsum([own.sum() for own in num_labels])[:-1]
        self.size = len(self._label)
        """The labels of all the copies."""
        self.degrees = np.repeat(np.concatenate(degrees), lengths)
        """For each of those, the variable's factors in that part."""
        self.others = np.repeat(self.holders - 1, self._lengths)
        """For each label of each variable, k - 1."""

    def deal(self, values: Floats) -> list[Floats]:
        """Each part's stretch of an array over the copies' labels."""
        return np.split(values, self._label_cuts)

    def total(self, values: Floats) -> Floats:
        """Sums an array over the copies' labels into one over the variables' labels."""
        return np.bincount(self._label, values, len(self.others)).astype(float, copy=False)

    def spread(self, values: Floats) -> Floats:
        """Gives each copy its variable's values."""
        return values[self._label]

    def log_normalise(self, logits: Floats) -> tuple[Floats, Floats]:
        """Log-probabilities over each variable's labels, and what was taken from each variable's logits."""
        norms = np.logaddexp.reduceat(logits, self._starts)
        return logits - np.repeat(norms, self._lengths), norms

    def settle(self, labels: list[Ints], *, last: bool) -> list[Ints]:
        """Each part's shared labels, once the first or the last holder of each variable has had its way."""
        order = slice(None, None, -1 if last else 1)
        chosen = np.concatenate(labels)[order][np.unique(self._variable[order], return_index=True)[1]]
        return np.split(chosen[self._variable], self._copy_cuts)


class Consensus:
    """The messages, for every label of every copy."""

    def __init__(self, boundary: Boundary) -> None:
        self._boundary = boundary
        self.messages = np.zeros(boundary.size)
        self._steps = np.ones(len(boundary.others))
        self._last_move = np.zeros(boundary.size)

    def average(self, beliefs: Floats, temperature: float) -> None:
        """Moves the beliefs to their geometric mean. Messages sum to zero, so the parts' bounds add up."""
        boundary, logs = self._boundary, np.log(beliefs.clip(_TINY))
        mean = boundary.total(logs) / (boundary.others + 1)
        self._move(temperature * (boundary.spread(mean) - logs))

    def pool(self, beliefs: Floats, temperature: float, stiffness: Floats) -> None:
        """Moves the beliefs to the b at which the messages sum to (k - 1) T log b.

        Every part counts the variable's entropy, and that sum takes back the k - 1 surplus counts. So the
        fixed points are those of the whole graph. `stiffness` is the message that moves T log b_p by one.
        """
        boundary, logs = self._boundary, np.log(beliefs.clip(_TINY))
        pulls = boundary.total(stiffness * logs - self.messages / temperature)
        target, _ = boundary.log_normalise(pulls / (boundary.total(stiffness) - boundary.others))
        target = target.clip(np.log(_TINY))
        self._move(temperature * stiffness * (boundary.spread(target) - logs))

    def surplus(self, temperature: float) -> tuple[Floats, float]:
        """The b that the pooled messages stand for, by copy, and the excess in the parts' summed log Z."""
        boundary = self._boundary
        logs, norms = boundary.log_normalise(boundary.total(self.messages) / (temperature * boundary.others))
        return boundary.spread(np.exp(logs)), temperature * float(norms @ (boundary.holders - 1))

    def _move(self, move: Floats) -> None:
        turned = self._boundary.total(move * self._last_move) < 0
        self._steps = (self._steps * np.where(turned, _SHRINK, _GROW)).clip(_LEAST_STEP, 1)
        self.messages = self.messages + self._boundary.spread(self._steps) * move
        self._last_move = move
