"""Variations on a photo's captions, so that one model serves none, few, many and wrong ones."""

from dataclasses import replace

import numpy as np

from sceneparse.scene.description import Description
from sceneparse.scene.objects import Flags, Floats
from sceneparse.scene.vocabulary import Vocabulary
from sceneparse.vision.class_head import ClassHead


def confusions(head: ClassHead) -> Floats:
    """(classes, classes) how easily one class is taken for another: by how alike the head treats them."""
    directions = head.output.weight.detach().cpu().numpy()
    directions = directions - directions.mean(0)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-9
    return np.asarray(np.exp(8 * directions @ directions.T))


def swap_class(
    description: Description,
    vocabulary: Vocabulary,
    present: Flags,
    plausible: Floats,
    random: np.random.Generator,
) -> tuple[Description, int] | None:
    """The description with one class, mentioned and present, swapped for an absent one in every caption.

    Args:
        present: (classes,) which classes are in the photo.
        plausible: (classes, classes) how likely each class is to be mistaken for each other one.

    Returns:
        The new description and the absent class; None if there is nothing to swap.
    """
    mentioned = description.counts(vocabulary).any(0)
    absent = ~present & ~mentioned & (np.arange(len(present)) > 0)
    if not (absent.any() and (mentioned & present).any()):
        return None
    old = random.choice(np.flatnonzero(mentioned & present))
    chances = (plausible[old] + 1e-6) * absent
    new = int(random.choice(len(chances), p=chances / chances.sum()))
    mentions = [
        replace(mention, label=vocabulary.names[new]) if mention.label == vocabulary.names[old] else mention
        for mention in description.mentions
    ]
    return replace(description, mentions=tuple(mentions)), new


def variations(
    description: Description,
    vocabulary: Vocabulary,
    present: Flags,
    plausible: Floats | None,
    random: np.random.Generator,
) -> list[Description]:
    """All the captions and none of them; for half the photos, also a few of them or a wrong version.

    There is no wrong version without `plausible` confusions.
    """
    if not description.captions:
        return [description]
    draw, versions = random.random(), [description, Description()]
    some = description.select(random.permutation(len(description.captions))[: random.choice([1, 1, 2, 5])])
    if (
        plausible is not None
        and draw < 0.25
        and (swapped := swap_class(some, vocabulary, present, plausible, random))
    ):
        return [*versions, swapped[0]]
    return [*versions, some] if draw < 0.5 else versions
