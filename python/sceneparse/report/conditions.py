"""The variants of a model that `evaluate` compares: the rows of the paper's tables."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from sceneparse.holistic.cues import TEXT_RESCORING
from sceneparse.holistic.painting import PAINTING
from sceneparse.holistic.parser import SWITCHES
from sceneparse.scene.description import Description, Mention
from sceneparse.scene.objects import Integers

Told = Callable[[Description, Integers, tuple[str, ...]], Description]
"""What the model is told, given a photo's own captions and its true count of each named class."""


def _captions(count: int | None, description: Description, *_: object) -> Description:
    return description if count is None else description.first(count)


def _oracle(deny: bool, _: Description, counts: Integers, names: tuple[str, ...]) -> Description:
    """Five captions that each give the true counts and, with `deny`, name the absent classes as absent."""
    mentions = [
        Mention(name, caption, 0, 0, "", int(count), exact=bool(count), negated=not count)
        for caption in range(5)
        for name, count in zip(names[1:], counts[1:], strict=True)
        if count or deny
    ]
    return Description(("",) * 5, tuple(mentions))


_OWN, _SILENT = partial(_captions, None), partial(_captions, 0)


@dataclass(frozen=True)
class Condition:
    """One way to parse.

    Attributes:
        off: the parts that are switched off.
        crf: False for the class head's own answer.
        drop: the plain baseline, in which the captions only rule out the classes that they don't mention.
    """

    told: Told = _OWN
    off: frozenset[str] = frozenset()
    crf: bool = True
    drop: bool = False


HEAD, NO_CAPTIONS, CAPTIONS = "class head alone", "no captions", "with captions"

HEADLINE = {
    HEAD: Condition(_SILENT, crf=False),
    "class head, unmentioned classes dropped": Condition(_SILENT, crf=False, drop=True),
    NO_CAPTIONS: Condition(_SILENT),
    "no captions, unmentioned classes dropped": Condition(_SILENT, drop=True),
    CAPTIONS: Condition(),
}

_STEPS = {
    "segment unaries": ["segment unary"],
    "+ super-segments, P^n": ["super-segments"],
    "+ neighbours": ["neighbours"],
    "+ class presence": ["presence statistics", "class-segment"],
    "+ boxes, shape prior": ["candidate score", "class-detection", "box overlap", "shape prior"],
    "+ scene-class": ["scene-class"],
    "+ pixel boundaries": [PAINTING],
    "+ text-rescored boxes": [TEXT_RESCORING],
    "+ presence from text": ["presence from text"],
    "+ cardinality": ["cardinality"],
    "+ scene from text": ["scene from text"],
    "+ prepositions": ["prepositions"],
    "+ segments from text": ["segments from text"],
}


def _cumulative() -> dict[str, Condition]:
    off, conditions = frozenset(SWITCHES), {}
    for name, parts in _STEPS.items():
        off -= set(parts)
        conditions[name] = Condition(off=off)
    return conditions


POTENTIALS_IN_TURN = _cumulative()
ORACLES = {
    "oracle, no negatives": Condition(partial(_oracle, False)),
    "oracle, negatives": Condition(partial(_oracle, True)),
}
SENTENCES = {f"sentences: {count}": Condition(partial(_captions, count)) for count in range(6)}
ALL = HEADLINE | POTENTIALS_IN_TURN | ORACLES | SENTENCES
