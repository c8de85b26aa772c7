"""Which phrase stands where, relative to which: one pass from left to right.

Captions are mostly a subject and a string of modifiers, which a parser trained on prose attaches badly. Here
a modifier goes to the subject unless the phrase just before it has the better claim.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from sceneparse.text import english as en
from sceneparse.text.links import Link
from sceneparse.text.phrases import Item, Phrase, Position, kind_of, text_of
from sceneparse.text.words import EDGE, Kind, Word

_HAVING = ("with", "has", "have", "having")
_ONLY = ("only", "just")


@dataclass
class _Clause:
    subjects: list[Phrase] = field(default_factory=list)
    actors: list[Phrase] = field(default_factory=list)
    """Who does the latest verb."""
    latest: list[Phrase] = field(default_factory=list)
    """The latest phrases that stand together."""
    governor: str = ""
    """The preposition or verb whose objects they are."""
    verb: Word | None = None
    has_finite_verb: bool = False
    negated: bool = False
    placed: bool = False
    """The subject has a modifier already, so a later "with a dog sitting" is about the dog alone."""
    holder: list[Phrase] = field(default_factory=list)
    """The phrases just before the latest "with"."""
    fronted: list[tuple[str, Phrase]] = field(default_factory=list)
    """ "On the sofa" that still waits for "is a cat"."""


def find_links(items: list[Item]) -> list[Link]:
    """Links phrases by their prepositions, and marks on them negation, position and ownership."""
    return _Walk(items).links


class _Walk:
    def __init__(self, items: list[Item]) -> None:
        self.links: list[Link] = []
        self._items = [item for item in items if _matters(item)]
        self._excepted = {
            item for word, item in pairwise(items) if text_of(word) in _ONLY and isinstance(item, Phrase)
        }
        self._seen: list[Phrase] = []
        self._topics: list[list[Phrase]] = []
        self._clause = _Clause()
        self._position: str | None = None
        self._at = 0
        while self._at < len(self._items):
            item = self._items[self._at]
            if isinstance(item, Phrase):
                self._noun_phrase()
                continue
            if isinstance(item, Position):
                self._place(item.name)
            elif item.kind is Kind.PREPOSITION:
                self._preposition(item)
                continue
            else:
                self._word(item)
            self._at += 1

    def _item(self, offset: int) -> Item:
        at = self._at + offset
        return self._items[at] if 0 <= at < len(self._items) else EDGE

    def _word(self, word: Word) -> None:
        clause = self._clause
        if word.text in en.ABSENT or (clause.negated and word.text in en.PRESENT):
            if kind_of(self._item(-1)) in (Kind.BE, Kind.NOT) and not isinstance(self._item(1), Phrase):
                for phrase in clause.actors:
                    phrase.negated = True
        elif word.kind is Kind.STOP:
            self._clause = _Clause()
        elif word.kind is Kind.NOT:
            clause.negated = True
        elif word.kind is Kind.SUBORDINATOR:
            clause.negated, clause.actors = False, clause.subjects
            clause.latest = clause.subjects
        elif word.kind in (Kind.VERB, Kind.BE, Kind.AUXILIARY):
            self._verb(word)

    def _verb(self, word: Word) -> None:
        clause, before = self._clause, self._item(-1)
        if kind_of(before) is Kind.RELATIVE:
            skip = text_of(before) != "which" and clause.latest and clause.latest[-1].noun in en.WORN
            clause.actors = clause.subjects if skip else clause.latest
        elif kind_of(before) in (Kind.AND, Kind.COMMA) and clause.verb:
            clause.negated = False
        elif isinstance(before, Phrase) and word.participle:
            clause.actors = self._participle_hosts(word)
            clause.negated = False
        elif not word.participle and kind_of(before) not in (
            Kind.BE,
            Kind.AUXILIARY,
            Kind.NOT,
            Kind.PREPOSITION,
        ):
            clause.actors, clause.has_finite_verb = clause.subjects, True
            clause.negated &= not isinstance(before, Phrase)
        clause.verb = word

    def _participle_hosts(self, verb: Word) -> list[Phrase]:
        clause = self._clause
        if not clause.subjects or clause.latest is clause.subjects:
            return clause.subjects
        subject, last = clause.subjects[-1], clause.latest[-1]
        if last.noun in en.WORN or last.pronoun:
            return clause.actors
        if clause.governor in _HAVING:
            ahead = next((at for at in (1, 2, 3) if isinstance(self._item(at), Phrase)), 2)
            if self._points_back(ahead) or subject.noun in en.PLACES:
                return clause.latest
            if last.alive and (clause.placed or not subject.alive):
                return clause.latest
            return clause.actors + clause.latest if last.alive else clause.actors
        carries = en.PREPOSITIONS.get(clause.governor) in ("on", "in") or clause.governor in en.RIDING
        if verb.passive and verb.text not in en.RESTING:
            return clause.latest
        if carries or last.noun in en.PLACES:
            return clause.actors
        return clause.latest if last.alive or not subject.alive or verb.passive else clause.actors

    def _points_back(self, offset: int) -> bool:
        """Whether the phrase there is "it" or "his lap"."""
        item = self._item(offset)
        return isinstance(item, Phrase) and (item.pronoun or item.opener.kind is Kind.POSSESSIVE)

    def _hosts(self, preposition: str) -> list[Phrase]:
        """The phrases that a preposition here modifies."""
        clause, target = self._clause, self._item(1)
        if not isinstance(self._item(-1), Phrase) or not clause.subjects or clause.latest is clause.subjects:
            return clause.actors
        subject, last = clause.subjects[-1], clause.latest[-1]
        if self._points_back(1) and (clause.governor in _HAVING or clause.governor not in en.PREPOSITIONS):
            return clause.latest
        if last.noun in en.WORN or last.noun in en.PLACES or last.pronoun:
            return clause.actors
        if isinstance(target, Phrase) and target.noun in en.WORN and last.alive:
            return [last]
        on_surface = isinstance(target, Phrase) and target.head.last in en.SURFACES and preposition != "at"
        if last.noun in en.BODY_PARTS and clause.governor not in en.PREPOSITIONS:
            return [last]
        if on_surface and subject.nature == "person" and not last.alive and preposition in ("on", "in"):
            return clause.latest
        setting = isinstance(target, Phrase) and target.noun in en.PLACES
        supports = en.PREPOSITIONS.get(preposition) in ("on", "in")
        if clause.governor in _HAVING or clause.governor in en.PLACING:
            if subject.noun in en.PLACES or subject.pronoun or clause.governor in en.PLACING:
                return [last] if len(clause.latest) > 2 else clause.latest
            if last.alive:
                return clause.actors + clause.latest if subject.alive and not clause.placed else clause.latest
            return clause.actors
        if en.PREPOSITIONS.get(clause.governor) in ("on", "in") or clause.governor in en.RIDING or setting:
            return clause.actors
        if clause.governor in en.HOLDING:
            return clause.actors
        return [last] if supports or preposition == "with" else clause.actors

    def _place(self, position: str) -> None:
        clause = self._clause
        if not clause.subjects:
            self._position = position
            return
        if kind_of(self._item(-1)) is Kind.NOT:
            return
        after_phrase = isinstance(self._item(-1), Phrase)
        if not after_phrase and clause.verb and clause.verb.text in en.LOOKING:
            return  # "looking to the left"
        own = after_phrase and clause.latest[-1].noun not in en.WORN
        carried = en.PREPOSITIONS.get(clause.governor) in ("on", "in") or clause.governor in en.RIDING
        hosts = (clause.latest[-1:] if own else []) + (clause.actors if carried or not own else [])
        for phrase in hosts:
            phrase.position = phrase.position or position

    def _preposition(self, word: Word) -> None:
        clause, before, after = self._clause, self._item(-1), self._item(1)
        if not isinstance(after, Phrase):
            if text_of(after) == "which" and clause.latest:  # "a sofa on which a cat sleeps"
                self._clause = _Clause(fronted=[(word.text, clause.latest[-1])])
            elif (
                kind_of(after) is Kind.STOP
                and kind_of(before) in (Kind.VERB, Kind.BE)
                and len(self._topics) > 1
            ):
                if word.text in ("on", "in"):  # "the sofa that a cat sleeps on"
                    self._link(clause.actors, word.text, self._topics[-2], clause.verb)
            elif word.text == "nearby" and isinstance(before, Phrase) and clause.governor in _HAVING:
                self._link(clause.latest, word.text, clause.subjects, None)
            self._at += 1
            return
        hosts = self._hosts(word.text)
        follows_verb = kind_of(before) in (Kind.VERB, Kind.PREPOSITION)
        verb = (
            clause.verb if follows_verb or (word.text in ("at", "by") and clause.governor != "at") else None
        )
        if verb and word.text == "on" and verb.passive and verb.text in en.DEPICTING:
            for phrase in clause.latest[-1:]:
                phrase.real = False
        starts_clause = not clause.subjects or (
            kind_of(before) in (Kind.AND, Kind.COMMA, Kind.SUBORDINATOR)
            and kind_of(self._item(2)) in (Kind.BE, Kind.THERE)
        )
        self._at += 1
        objects = self._group(word.text)
        for phrase in objects:
            phrase.negated |= word.text in en.DENYING and not phrase.definite
            sought = word.text == "for" and verb is not None and verb.text in en.SEEKING
            laid = (
                word.text == "for" and phrase.alive and any(each.head.last in en.SURFACES for each in hosts)
            )  # "a table for two people"
            phrase.real &= not (sought or laid or (word.text == "like" and not isinstance(before, Phrase)))
        if starts_clause:
            fronted = [(word.text, each) for phrase in objects for each in self._meant(phrase)]
            self._clause = _Clause(fronted=clause.fronted + fronted)
            return
        if not clause.negated:
            self._link(hosts, word.text, objects, verb)
        elif objects[0].noun in en.VIEWS:  # "the dog is not in the picture"
            for phrase in hosts:
                phrase.negated = True
        if word.text == "with":
            clause.holder = clause.latest
            clause.placed = clause.placed or clause.verb is not None
        else:
            clause.placed = True
        clause.latest, clause.governor = objects, word.text

    def _noun_phrase(self) -> None:
        clause, before = self._clause, self._item(-1)
        verb = clause.verb
        predicate = kind_of(before) in (Kind.BE, Kind.NOT)
        if (
            clause.subjects
            and verb
            and (kind_of(before) is Kind.VERB or (predicate and verb.kind is Kind.BE))
        ):
            objects = self._group(verb.text)
            for phrase in objects:
                phrase.negated |= clause.negated and not phrase.definite
                phrase.real &= verb.text not in en.AWAITING
            if verb.text in en.RIDING and not clause.negated:
                self._link(clause.actors, "on", objects, None)
            if not predicate or not clause.subjects[-1].pronoun:
                clause.latest, clause.governor = objects, verb.text
                return
            self._begin(objects)
            return
        if text_of(before) == "as" and text_of(self._item(-2)) in ("dressed", "up", "disguised"):
            for phrase in self._group("as"):
                phrase.real = False
            return
        subjects = self._group("")
        denied = clause.negated and (kind_of(before) in (Kind.NOT, Kind.VERB, Kind.THERE))
        for phrase in subjects:
            phrase.negated |= denied and not phrase.definite
        if kind_of(before) is Kind.NOT and clause.subjects and not clause.verb:  # "a dog, not a cat, sits"
            clause.negated = False
            return
        subjects = [each for phrase in subjects for each in self._meant(phrase) or [phrase]]
        verb_after = self._item(0)
        if (
            kind_of(before) is Kind.AND
            and not clause.verb
            and _needs_plural(verb_after)
            and subjects[0].count < 2
        ):
            subjects = clause.subjects + subjects  # "a man in a hat and a woman sit"
        self._begin(subjects)

    def _begin(self, subjects: list[Phrase]) -> None:
        for preposition, place in self._clause.fronted:
            self._link(subjects, preposition, [place], None)
        for phrase in subjects:
            phrase.position = phrase.position or self._position
        self._position = None
        self._topics.append(subjects)
        self._clause = _Clause(subjects, subjects, subjects)

    def _group(self, governor: str) -> list[Phrase]:
        """Takes the phrase here and those joined to it by "and" and commas."""
        group: list[Phrase] = []
        while isinstance(phrase := self._item(0), Phrase):
            if group and group[-1].negated and phrase.opener.kind not in (Kind.NUMBER, Kind.POSSESSIVE):
                joined_by_or = text_of(self._item(-1)) in ("or", "nor")
                bare = phrase.opener.kind is not Kind.DETERMINER and phrase not in self._excepted
                phrase.negated |= joined_by_or or bare
            if phrase.opener.kind is Kind.POSSESSIVE and not phrase.owner:
                phrase.owner = next(iter(self._antecedent(phrase.opener.text, [], group)), None)
            group.append(phrase)
            self._seen.append(phrase)
            self._at += 1
            gap = 0
            while kind_of(self._item(gap)) in (Kind.AND, Kind.COMMA):
                gap += 1
            if not gap or not self._continues(group, governor, gap):
                break
            self._at += gap
        return group

    def _continues(self, group: list[Phrase], governor: str, gap: int) -> bool:
        """Whether the phrase after "and" joins the group: not so in "on a sofa and a dog on a rug"."""
        phrase, after = self._item(gap), self._item(gap + 1)
        clause = self._clause
        if not isinstance(phrase, Phrase):
            return False
        only_comma = kind_of(self._item(gap - 1)) is Kind.COMMA
        in_list = kind_of(after) in (Kind.AND, Kind.COMMA)
        if not governor:
            if clause.verb and kind_of(after) is Kind.BE:  # "there is a chair and a cat is on it"
                return False
            return not only_comma or in_list or not phrase.elliptical
        if phrase.pronoun or (only_comma and not in_list and len(group) == 1):
            return False
        if not clause.subjects and only_comma and group[-1].nature != phrase.nature and phrase.alive:
            return False  # "in front of a train, two men and a dog"
        if not clause.subjects:
            return True
        subject, last = clause.subjects[-1], group[-1]
        finite = isinstance(after, Word) and after.kind in (Kind.VERB, Kind.BE) and not after.participle
        if finite and (
            clause.has_finite_verb or (clause.verb and phrase.nature == subject.nature != last.nature)
        ):
            return False
        if governor in en.DENYING:
            return text_of(self._item(gap - 1)) != "and" or phrase.opener.kind is not Kind.DETERMINER
        if last.noun in en.WORN or last.noun in en.PLACES:
            return not phrase.alive and (last.noun in en.WORN or kind_of(after) is not Kind.PREPOSITION)
        if group[-1].pronoun and kind_of(after) is Kind.PREPOSITION and self._points_back(gap + 2):
            return False  # "with a dog in front of it and a cat behind it"
        modified = isinstance(after, Position) or kind_of(after) in (Kind.PREPOSITION, Kind.VERB, Kind.BE)
        if en.PREPOSITIONS.get(governor) in ("on", "in") or governor in en.RIDING:
            has_own_place = modified and phrase.opener.kind is not Kind.NOUN
            return not has_own_place and (not phrase.alive or phrase.nature == last.nature)
        if governor in _HAVING and self._points_back(gap + 2):
            return True
        parallel = text_of(after) == governor or phrase.nature == subject.nature != last.nature
        supported = en.PREPOSITIONS.get(text_of(after)) == "on" and phrase.alive and not last.alive
        return not (modified and (parallel or supported))

    def _antecedent(self, pronoun: str, excluded: Sequence[Phrase], nearby: Sequence[Phrase]) -> list[Phrase]:
        """What a pronoun stands for: the latest subject that fits it, or else the latest phrase."""
        many = pronoun in ("they", "them", "their", "themselves")
        gendered = pronoun in ("he", "him", "his", "she", "her", "himself", "herself")
        if not many and not gendered and pronoun not in ("it", "its", "itself"):
            return []
        candidates = [nearby, *self._topics[:-4:-1], *([phrase] for phrase in self._seen[:-12:-1])]
        groups = [
            [each for each in group if each not in excluded and not each.pronoun] for group in candidates
        ]
        if many:
            return next((group for group in groups if sum(each.count for each in group) > 1), [])
        natures = (("person",), ("animal",)) if gendered else (("animal", "thing"),)
        for allowed in natures:
            for group in groups:
                for phrase in reversed(group):
                    if phrase.nature in allowed and phrase.count == 1:
                        return [phrase]
        return []

    def _meant(
        self, phrase: Phrase, excluded: Sequence[Phrase] = (), nearby: Sequence[Phrase] = ()
    ) -> list[Phrase]:
        return self._antecedent(phrase.head.text, excluded, nearby) if phrase.pronoun else [phrase]

    def _link(
        self, subjects: list[Phrase], preposition: str, objects: list[Phrase], verb: Word | None
    ) -> None:
        for phrase in objects:
            if preposition == "in" and phrase.noun in en.WORN and all(each.alive for each in subjects):
                continue
            supports = en.PREPOSITIONS.get(preposition) in ("on", "in") and self._clause.governor == "with"
            holder = self._clause.holder if supports else []
            if phrase.head.text in ("each other", "one another"):
                pairs = list(pairwise(subjects))
            else:
                pairs = [(one, other) for other in self._meant(phrase, subjects, holder) for one in subjects]
            self.links += [Link(one, preposition, other, verb) for one, other in pairs if one is not other]


def _matters(item: Item) -> bool:
    """Adverbs and floating quantifiers ("two cats, *each* on a chair") change no attachment."""
    if isinstance(item, Phrase):
        floating = (
            item.elliptical
            and item.opener.text in ("each", "both", "all")
            and item.head.kind is not Kind.NUMBER
        )
        return not floating and item.head.text not in ("each", "both", "all")
    return kind_of(item) is not Kind.ADVERB or text_of(item) in en.ABSENT


def _needs_plural(item: Item) -> bool:
    if not isinstance(item, Word):
        return False
    bare_verb = item.kind is Kind.VERB and not item.participle and not item.text.endswith("s")
    return bare_verb or item.text in ("are", "were")
