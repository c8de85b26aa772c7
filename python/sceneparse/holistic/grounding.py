"""Which objects a mention means."""

import numpy as np

from sceneparse.scene.description import Description, Mention
from sceneparse.scene.objects import Floats, Objects, box_area, box_intersection

_FAINTEST = 0.01
_POSITION_SHARPNESS = 12
_RELATION_SHARPNESS = 4


def _position_fit(position: str, xyxy: Floats) -> Floats:
    """(objects,) log-likelihood of a position word, for boxes in a unit square. Low and large is near."""
    x, y = (xyxy[:, :2] + xyxy[:, 2:]).T / 2
    near = xyxy[:, 3] + np.log(box_area(xyxy) + 1e-4) / _POSITION_SHARPNESS
    fits = {
        "left": -x,
        "right": x,
        "middle": -np.abs(x - 0.5),
        "top": -y,
        "bottom": y,
        "front": near,
        "back": -near,
    }
    return np.asarray(_POSITION_SHARPNESS * fits[position])


def _relation_fit(preposition: str, xyxy: Floats) -> Floats:
    """(subjects, objects) likelihood of a preposition between boxes, up to a factor."""
    first, second = xyxy[:, None], xyxy[None]
    gaps = np.maximum(first[..., :2], second[..., :2]) - np.minimum(first[..., 2:], second[..., 2:])
    size = np.sqrt(box_area(xyxy)) + 1e-3
    fit = -np.linalg.norm(gaps.clip(0), axis=2) / size[:, None]
    inside = box_intersection(xyxy, xyxy) / size[:, None] ** 2
    if preposition == "in":
        fit += inside
    elif preposition == "on":
        above = (second[..., 1] + second[..., 3] - first[..., 1] - first[..., 3]) / 2 / size
        fit += np.minimum(2 * inside, 1) + np.minimum(above + 0.1, 0)
    elif preposition == "in front of":
        fit += np.minimum((first[..., 3] - second[..., 3]) / size[:, None], 0)
    return np.asarray(np.exp(_RELATION_SHARPNESS * fit) * (1 - np.eye(len(xyxy))))


def _salience(mention: Mention, objects: Objects, xyxy: Floats) -> Floats:
    """(objects,) how likely each is to be spoken of so: people describe what is large and central."""
    size = np.log(box_area(xyxy) + 1e-4)
    if mention.position:
        fit = size / 2 + _position_fit(mention.position, xyxy)
    else:
        fit = size - 4 * (((xyxy[:, :2] + xyxy[:, 2:]) / 2 - 0.5) ** 2).sum(1)
    return np.asarray(
        np.exp(fit) * objects.scores * (objects.labels == mention.label) * (not mention.negated)
    )


def _choose(weights: Floats, count: int) -> Floats:
    """The chance of each being among `count` draws without replacement (Rosen's approximation)."""
    live = weights > 0
    if count == 1 or live.sum() <= count:
        return np.asarray(weights / weights.sum() if count == 1 and live.any() else 1.0 * live)
    time = 0.0
    for _ in range(50):  # Newton's method, from below, on sum(1 - exp(-weights * time)) = count.
        left = np.exp(-weights * time)
        if (shortfall := count - (1 - left).sum()) < 1e-6:
            break
        time += shortfall / (weights @ left)
    return np.asarray(1 - left)


def ground(
    description: Description, objects: Objects, shape: tuple[int, ...]
) -> list[tuple[tuple[int, float], ...]]:
    """For each mention, the row and probability of each object that it may mean, likeliest first.

    A mention prefers salient objects and those that fit its position word. The two ends of a relation then
    pass their preferences to each other, and two mentions in one caption avoid the same object.
    """
    mentions, xyxy = description.mentions, objects.xyxy / (shape[1::-1] * 2)
    priors = [_salience(mention, objects, xyxy) for mention in mentions]
    fits = {
        name: _relation_fit(name, xyxy)
        for name in {relation.preposition for relation in description.relations}
    }
    weights = [prior.copy() for prior in priors]
    for relation in description.relations:
        fit = fits[relation.preposition]
        for end, other, table in (
            (relation.subject, relation.object, fit),
            (relation.object, relation.subject, fit.T),
        ):
            if priors[other].any():
                weights[end] *= table @ priors[other] / priors[other].sum() + 1e-2

    links = []
    free: dict[int, Floats] = {}
    for mention, weight in zip(mentions, weights, strict=True):
        unclaimed = free.setdefault(mention.caption, np.ones(len(objects)))
        count = max(mention.count, 1)
        chances = _choose(weight if mention.repeats else weight * (unclaimed**2 + 0.01), count)
        if count > 1 and not mention.exact and weight.any():
            # "Some people" takes in all who are nearly as salient as the most salient ones.
            chances = np.maximum(chances, 3 * weight / np.sort(weight)[-count:].mean())
        chances = np.minimum(chances, objects.scores)
        unclaimed *= 1 - chances * (not mention.repeats)
        rows = np.argsort(-chances, kind="stable")
        links.append(tuple((int(row), float(chances[row])) for row in rows if chances[row] >= _FAINTEST))
    return links
