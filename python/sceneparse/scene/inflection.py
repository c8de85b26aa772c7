"""English noun plurals, by rule. Spellings that nobody writes do no harm: they only ever go unmatched."""

_IRREGULAR_ENDINGS = {
    "child": "children",
    "foot": "feet",
    "goose": "geese",
    "man": "men",
    "mouse": "mice",
    "ox": "oxen",
    "passerby": "passersby",
    "person": "people",
    "tooth": "teeth",
    "us": "i",
    "is": "es",
    "um": "a",
    "fe": "ves",
    "f": "ves",
}

_WRITTEN_PLURALS = {
    **{
        noun: _IRREGULAR_ENDINGS[noun]
        for noun in ("child", "foot", "goose", "man", "mouse", "person", "tooth")
    },
    **{noun: noun for noun in ("deer", "fish", "sheep")},
    **{"knife": "knives", "leaf": "leaves", "shelf": "shelves", "woman": "women"},
}

PAIRED = frozenset(
    {"binoculars", "glasses", "goggles", "headphones", "jeans", "pants", "pliers", "scissors", "shears"}
    | {"shorts", "sunglasses", "tongs", "skis", "trousers"}
)
"""Plural in form, yet one object."""


def plurals(noun: str) -> list[str]:
    """Ways to write the plural of a lower-case noun."""
    forms = [noun.removesuffix(end) + new for end, new in _IRREGULAR_ENDINGS.items() if noun.endswith(end)]
    if noun.endswith(("s", "x", "z", "ch", "sh", "o")):
        forms.append(noun + "es")
    if noun.endswith("us"):
        forms.append(noun + "ses")
    if noun.endswith("y"):
        forms.append(noun[:-1] + "ies")
    return forms if noun.endswith("s") else [*forms, noun + "s"]


def plural(name: str) -> str:
    """The one plural to write for a class name."""
    start, space, noun = name.rpartition(" ")
    if noun in _WRITTEN_PLURALS or noun in PAIRED:
        return start + space + _WRITTEN_PLURALS.get(noun, noun)
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return name[:-1] + "ies"
    return name + ("es" if noun.endswith(("s", "x", "z", "ch", "sh")) else "s")


def singulars(noun: str) -> list[str]:
    """The nouns whose plural this one could be; none if it does not look like a plural."""
    if noun in PAIRED or noun.endswith(("ss", "us")):
        return []
    endings = {"s": "", "es": "", "ies": "y", "ves": "f", "ives": "ife", "men": "man", "people": "person"}
    guesses = [noun.removesuffix(end) + new for end, new in endings.items() if noun.endswith(end)]
    return [guess for guess in guesses if noun in plurals(guess)]
