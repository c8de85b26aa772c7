"""The word lists of `english.toml`, with their inflections."""

import tomllib
from pathlib import Path

from sceneparse.scene.inflection import plurals
from sceneparse.scene.vocabulary import Vocabulary

_TABLES = tomllib.loads(Path(__file__).with_name("english.toml").read_text(encoding="utf-8"))
_COCO = Vocabulary.load("coco80")


def _words(table: str, name: str) -> frozenset[str]:
    return frozenset(word.replace("_", " ") for word in _TABLES[table][name].split())


def _nouns(name: str) -> frozenset[str]:
    return frozenset(form for noun in _words("nouns", name) for form in (noun, *plurals(noun)))


def inflected(word: str) -> list[str]:
    """A word's regular forms as a noun and as a verb, among some that nobody writes."""
    stems = (word, word.removesuffix("e"), word + word[-1])
    return [word, *plurals(word), *(stem + ending for stem in stems for ending in ("ing", "ed"))]


def _verbs(name: str) -> frozenset[str]:
    return frozenset(form for verb in _words("verbs", name) for form in inflected(verb))


def _inverted(table: str) -> dict[str, str]:
    return {word: name for name in _TABLES[table] for word in _words(table, name)}


def words_for(*classes: str) -> frozenset[str]:
    """The everyday words for some COCO classes, whichever vocabulary is being read."""
    return frozenset(word for word, index in _COCO.phrases.items() if _COCO.names[index] in classes)


FUNCTION_WORDS = _inverted("function")
PREPOSITIONS = _inverted("prepositions")
POSITIONS = _inverted("positions")
GROUP_SIZES: dict[str, int] = {
    form: size for noun, size in _TABLES["groups"].items() for form in (noun, noun + "s")
}

_UNITS: list[str] = _TABLES["numbers"]["units"].split()
NUMBERS = {word: value for value, word in enumerate(_UNITS) if value} | {
    f"{ten} {_UNITS[unit]}".removesuffix(" zero"): 10 * tens + unit
    for tens, ten in enumerate(_TABLES["numbers"]["tens"].split(), 2)
    for unit in range(10)
}
NUMBERS |= {f"{word} dozen": 12 * NUMBERS.get(word, 1) for word in ("a", *_UNITS[1:10])}
NUMBERS |= {f"{word} hundred": 100 * NUMBERS.get(word, 1) for word in ("a", *_UNITS[1:10])}
NUMBERS |= {"half a dozen": 6, "a half dozen": 6, "half dozen": 6}

SINGULAR = _words("words", "singular")
SEVERAL = _words("words", "several")
DEFINITE = _words("words", "definite")
CONTRASTING = _words("words", "contrasting")
VAGUE = _words("words", "vague")
DENYING = _words("words", "denying")
ABSENT = _words("words", "absent")
PRESENT = _words("words", "present")
COLOURS = _words("words", "colour")
ALSO_ADJECTIVES = _words("words", "adjective")
FAKE = _words("words", "fake")
MATERIALS = _words("words", "material")
COMPOUNDING = _words("words", "compounding")
ING_NOUNS = _words("words", "ing")
ATTRIBUTIVE = _words("words", "attributive")
UNMARKED = _words("words", "unmarked")
PLURAL = _words("words", "plural")
SIZES = _words("words", "size")
QUOTING = _words("words", "quoting")
VIEWING = _words("words", "viewing")
REMOVING = _words("words", "removing")
MISTAKEN = _words("words", "mistaken")

COLLECTIVES = _nouns("collective")
PORTIONS = _nouns("portion")
VIEWS = _nouns("view")
LIKENESSES = _nouns("likeness")
CROWDS = _nouns("crowd")
GENERAL = _nouns("general")
NOMINAL_OWNERS = _nouns("nominal_owner")
KIN = _nouns("kin") | {"calves"}
AGENTS = _nouns("agent")
BODY_PARTS = _nouns("body")
PARTS = _nouns("part") | _nouns("telling") | BODY_PARTS
SURFACES = _nouns("surface")
SEATS = _nouns("seat")
DEVICES = _nouns("device")
GAMES = _nouns("game")
NARROW = _nouns("narrow")
TELLING_PARTS = _nouns("telling")
WORN = _nouns("worn")
PLACES = _nouns("place")
COMPOUND_HEADS = _nouns("compound_head")
UNITS = _nouns("unit")
PRINTED = _nouns("printed")
ONLOOKERS = _nouns("onlooker")
KEEPERS = _nouns("keeper")
INTERIORS = _nouns("interior")
CABIN_FITTINGS = _nouns("cabin_fitting")
AIRLINERS = _nouns("airliner")
PEOPLE = words_for("person")
ANIMALS = _nouns("animal") | words_for(
    *_COCO.names[_COCO.names.index("bird") : _COCO.names.index("backpack")]
)
LIVING = PEOPLE | ANIMALS
BICYCLES = words_for("bicycle")
TRAINS = words_for("train")
MOTORCYCLES = words_for("motorcycle")
VEHICLES = words_for("bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck", "boat")
ROOMY = words_for("airplane", "bus", "train", "boat")
CALVING = _nouns("calving")
PETS = words_for("cat", "dog")
TOYS = words_for("teddy bear")
OFFSPRING = _nouns("offspring") | {"calves"}
YOUNG = _nouns("young")
CLASS_NAMES = frozenset(form for name in _COCO.names for form in (name, *plurals(name)))
KNOWN_NOUNS = frozenset(_COCO.phrases) | ANIMALS
IDIOMS = _nouns("idiom") | {
    phrase for phrase, index in _COCO.phrases.items() if _COCO.phrases.get(phrase.split()[-1], index) != index
}

VERBS = _verbs("common") | {"has", "had", "lying"}
THING_VERBS = _verbs("thing")
RIDING = _verbs("riding")
SEEKING = _verbs("seeking")
AWAITING = _verbs("awaiting")
BOARDING = _verbs("boarding") | {"got"}
LOOKING = _verbs("looking")
GREETING = _verbs("greeting")
USING = _verbs("using")
DEPICTING = _verbs("depicting")
PHOTOGRAPHING = _verbs("photographing")
PLACING = _verbs("placing") | {"has", "had"}
RESTING = _verbs("resting")
HOLDING = _verbs("holding") | {"held"}
