"""Which question to ask next, given beliefs about the answers.

A question has a true answer Y, one of some states, and the answerer reports a noisy X. The best question is
the one with the most mutual information I(X; Y). The beliefs may come from anywhere: the marginals of a
factor graph's variables, or the shares of a sampler's draws.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sceneparse._core import pursuit as _core


def _distributions(name: str, values: ArrayLike) -> NDArray[np.float32]:
    rows = np.asarray(values, dtype=np.float32)
    if rows.ndim != 2 or not (rows.min(initial=0) >= 0 and abs(rows.sum(1) - 1).max(initial=0) < 1e-3):
        raise ValueError(f"{name} must be a matrix whose rows are probabilities that sum to 1")
    return rows


def information(
    beliefs: ArrayLike, channel: ArrayLike | None = None, *, threads: int = 0
) -> NDArray[np.float64]:
    """(questions,) bits that each answer is expected to give.

    Args:
        beliefs: (questions, states) probabilities of the true answers.
        channel: (states, outcomes) probabilities of what is heard, given the truth. By default the answerer
            is never wrong, and the result is each belief's entropy.
        threads: 0 takes OpenMP's default.
    """
    rows = _distributions("beliefs", beliefs)
    states = rows.shape[1]
    heard = np.eye(states, dtype=np.float32) if channel is None else _distributions("channel", channel)
    if len(heard) != states:
        raise ValueError(f"beliefs over {states} states need a channel of {states} rows, got {len(heard)}")
    return _core.mutual_information(rows, heard, states, threads)


def most_informative(
    bits: ArrayLike,
    count: int = 1,
    *,
    least: float = 0.0,
    similarity: Callable[[int], ArrayLike] | None = None,
) -> list[int]:
    """Up to `count` questions, best first, each worth more than `least` bits. None means: stop asking.

    Args:
        bits: (questions,) from `information`. Give 0 to a question that must not be asked again.
        similarity: for a question, the (questions,) share of each one's information that its answer would
            already give. This keeps a batch from asking nearly the same thing twice.
    """
    left = np.array(bits, dtype=np.float64)
    chosen: list[int] = []
    while len(chosen) < count and left.max(initial=0) > max(least, 0):
        chosen.append(int(left.argmax()))
        if similarity is not None:
            left *= 1 - np.asarray(similarity(chosen[-1]))
        left[chosen[-1]] = 0
    return chosen
