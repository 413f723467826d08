"""Reads a speaker's opinion of each mention from the cue words around it. The cues of each language are data."""

import re
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise, takewhile
from typing import Self

from .catalogue import Catalogue
from .parsing_linker import Link
from .parsing_words import MARKS, Passage, phrase_of

Kinds = frozenset[str]
_APART = re.compile(r"\s-|-\s|[/–—:(、]")
_STOP = frozenset({"stop"})
_AGAINST = ("hate", "negation", "exclusion", "exception", "bad", "refusal", "excess", "absent")
_REACH = 20
_MOST_UNKNOWN = 2
_SKIPPED = {"filler", "degree", "definite", "universal", "wish"}
_MEANINGFUL = {"like", "hate", "good", "bad", "negation", "exclusion", "exception", "stop", "seen", "copula"}


class Verdict(Enum):
    LIKED = "liked"
    NAMED = "named"  # with no opinion, which counts as asking for it
    ALLOWED = "allowed"  # "horror is fine"
    DESCRIBED = "described"  # "is it a horror?", "I have not seen it"
    DISLIKED = "disliked"
    REVERSED = "reversed"  # "I changed my mind about horror"


_OPINIONS = (Verdict.LIKED, Verdict.ALLOWED, Verdict.DISLIKED)


@dataclass(frozen=True, eq=False, slots=True)
class Opinion:
    """What is said of `nodes`, which are several in "romantic comedies". `narrowed` marks "gory horror".

    The links that are spoken of as one thing share one opinion, which equals no other.
    """

    nodes: frozenset[int]
    verdict: Verdict
    narrowed: bool = False


@dataclass
class _Subject:
    """Links that are spoken of as one thing, and the cues between it and the one before."""

    links: list[Link]
    gap: list[Kinds]
    kinds: Kinds
    has_item: bool
    verdict: Verdict = Verdict.NAMED
    narrowed: bool = False


class Polarity:
    """Judges the mentions of a message. `datasets_scripts/lexicon/words/en.toml` says what each kind of cue does.

    Args:
        stands_alone: Whether no other name can narrow an entity down. "No parking in the north" leaves the north alone.
    """

    def __init__(
        self, cues: Mapping[str, Sequence[str]], catalogue: Catalogue, stands_alone: Callable[[int], bool] | None = None
    ) -> None:
        self._is_item, self._stands_alone = catalogue.is_item, stands_alone
        self._kinds: dict[tuple[str, ...], Kinds] = {(mark,): frozenset({"mark", mark}) for mark in MARKS}
        for kind, phrases in cues.items():
            for phrase in phrases:
                words = tuple(phrase_of(phrase).split())
                self._kinds[words] = self._kinds.get(words, frozenset()) | {kind}
        self._longest = {words[:2]: len(words) for words in sorted(self._kinds, key=len)}

    def for_catalogue(self, catalogue: Catalogue, stands_alone: Callable[[int], bool] | None = None) -> Self:
        """The same cues, for another catalogue."""
        new = copy(self)
        new._is_item, new._stands_alone = catalogue.is_item, stands_alone
        return new

    def opinions(self, passage: Passage, links: Sequence[Link]) -> list[Opinion]:
        """One for each link."""
        subjects, tail = self._subjects(passage, [link for link in links if link.start is not None])
        gaps = [*(subject.gap for subject in subjects[1:]), tail]
        said: list[Kinds] = []
        unjudged: list[_Subject] = []
        carried = Verdict.NAMED
        for index, (subject, after) in enumerate(zip(subjects, gaps, strict=False)):
            is_item = self._is_item(subject.links[-1].node)
            said = [*said, *subject.gap][-_REACH:]
            following = subjects[index + 1] if index + 1 < len(subjects) else None
            if not (index and _continues_list(subject.gap, after, subjects[index - 1].gap)):
                carried, subject.narrowed = _opinion_before(subject, _sentence(said), after, is_item)
                unjudged = []
            subject.verdict = carried
            unjudged += [subject] if carried in (Verdict.NAMED, Verdict.DESCRIBED) else []
            # "Adam Sandler is not funny": the next mention may itself be the verdict.
            ahead = [*after, following.kinds] if following else after
            verdict = _opinion_after(ahead[:_REACH], subject, is_item)
            if verdict is not None:
                # "Red, blue is out" is no list, while "red, blue and green are out" is.
                for each in (*(unjudged if _has(subject.gap, "joiner") else ()), subject):
                    each.verdict = verdict
                unjudged = []
            said.append(frozenset())

        opinions: dict[Link, Opinion] = {}
        for subject in subjects:
            opinion = Opinion(frozenset(link.node for link in subject.links), subject.verdict, subject.narrowed)
            opinions |= dict.fromkeys(subject.links, opinion)
        return [opinions.get(link) or Opinion(frozenset({link.node}), Verdict.NAMED) for link in links]

    def may_refuse(self, passage: Passage) -> bool:
        """Whether any cue of a message could make a dislike."""
        return _has(self._cues(passage.tokens), *_AGAINST)

    def short_answer(self, passage: Passage) -> tuple[Verdict, int] | None:
        """The verdict of an opening clause such as "no thanks" or "sure", and where the clause ends."""
        count = next((at for at, token in enumerate(passage.tokens[:_REACH]) if token in MARKS), len(passage.tokens))
        cues = self._cues(passage.tokens[: min(count, _REACH)])
        verdict = Verdict.LIKED if cues and all("assent" in kinds for kinds in cues) else _remark(cues)
        return (verdict, passage.end(count - 1)) if verdict else None

    def _subjects(self, passage: Passage, links: list[Link]) -> tuple[list[_Subject], list[Kinds]]:
        subjects: list[_Subject] = []
        done = 0
        for link in links:
            first, stop = passage.token_after(link.start or 0), passage.token_after(link.end or 0)
            gap = self._cues(passage.tokens[done:first])
            is_item = self._is_item(link.node)
            if subjects and first == done and _APART.search(passage.text, passage.end(done - 1), link.start or 0):
                gap = self._cues([","])
            elif subjects and link.start != subjects[-1].links[-1].start and self._is_whole(subjects[-1], gap):
                gap = [_STOP]
            if subjects and not (is_item and subjects[-1].has_item) and (not gap or _qualifies(gap)):
                subjects[-1].links.append(link)
                subjects[-1].has_item |= is_item
            else:
                kinds = self._kinds.get(tuple(passage.tokens[first:stop]), frozenset())
                subjects.append(_Subject([link], gap, kinds, is_item))
            done = stop
        return subjects, self._cues(passage.tokens[done : done + 2 * _REACH])

    def _is_whole(self, subject: _Subject, gap: list[Kinds]) -> bool:
        """Whether the name after a subject is no part of it, although nothing but small words lies between them."""
        if not gap:
            return _has(subject.gap[-1:], "prefix")
        return bool(self._stands_alone and _qualifies(gap) and self._stands_alone(subject.links[-1].node))

    def _cues(self, tokens: list[str]) -> list[Kinds]:
        """The kinds of each phrase in turn, taking the longest; an empty set for any other word."""
        words, found, start = tuple(tokens), [], 0
        while start < len(words):
            size = self._longest.get(words[start : start + 2], 1)
            while size > 1 and words[start : start + size] not in self._kinds:
                size -= 1
            found.append(self._kinds.get(words[start : start + size], frozenset()))
            start += size
        return found


def _has(cues: Sequence[Kinds], *kinds: str) -> bool:
    return not all(map(frozenset(kinds).isdisjoint, cues))


def _telling(cues: Sequence[Kinds]) -> list[Kinds]:
    return [kinds for kinds in cues if kinds.isdisjoint(_SKIPPED) or kinds & _MEANINGFUL]


def _since(cues: Sequence[Kinds], *kinds: str) -> list[Kinds]:
    """The cues after the last one of any of `kinds`."""
    return list(cues[max((at + 1 for at, each in enumerate(cues) if not each.isdisjoint(kinds)), default=0) :])


def _until(cues: Sequence[Kinds], *kinds: str) -> list[Kinds]:
    """The cues before the first one of any of `kinds`."""
    return list(takewhile(lambda each: each.isdisjoint(kinds), cues))


def _sentence(cues: Sequence[Kinds]) -> list[Kinds]:
    return _since(cues, ".", "?")


def _qualifies(gap: list[Kinds]) -> bool:
    """Whether two mentions are one subject, as in "comedies with Adam Sandler"."""
    return _has(gap, "qualifier") and all(kinds & {"qualifier", "filler"} for kinds in gap)


def _continues_list(gap: list[Kinds], after: list[Kinds], earlier: list[Kinds]) -> bool:
    # In "party games or wargames", a noun follows the first name.
    gap = gap[1:] if gap and not gap[0] and _has(gap[1:2], "joiner") else gap
    if not all(kinds & {"joiner", "example", ",", *_SKIPPED} for kinds in gap) or _has(gap, "request"):
        return False
    # "No horror, comedy please", "no horror, something for kids" and "no gold, a bracelet" are no lists.
    start = _since(gap, ",") if _has(gap, ",") else []
    is_new = _has(start, "universal", "wish") or (_has(start, "opener") and not _has(earlier[-3:], "opener"))
    return _has(gap, "joiner", "example") or not (is_new or _has(_until(after, "mark"), "request"))


def _opinion_before(
    subject: _Subject, sentence: list[Kinds], after: list[Kinds], is_item: bool
) -> tuple[Verdict, bool]:
    """The opinion nearest before a mention in its clause, and whether it is about only some things of that kind."""
    clause = _since(subject.gap[-_REACH:], "mark")
    cues = _telling(clause)
    narrowed = bool(clause) and (not clause[-1] or "degree" in clause[-1])
    if not is_item and _has(clause[-1:], "excess") and (_has(cues, "copula") or not cues):
        return Verdict.DESCRIBED if _has(cues, "negation") or "good" in subject.kinds else Verdict.DISLIKED, True
    for distance, kinds in enumerate(reversed(cues)):
        earlier = cues[: len(cues) - distance - 1]
        if "reversal" in kinds:
            return Verdict.REVERSED, False
        if distance == 0 and "exception" in kinds:
            return _exception(sentence, after, kinds), False
        if kinds & {"stop", "seen", "describe"}:
            return Verdict.NAMED if "stop" in kinds else Verdict.DESCRIBED, False
        if kinds & {"hate", "like"}:
            if ("hate" in kinds) == _negated(earlier):
                return Verdict.ALLOWED if "allowed" in kinds else Verdict.LIKED, False
            # "I hated that comedy" is about one film.
            one_case = "definite" in clause[-1] and not _has(clause, "universal")
            aside = not is_item and (one_case or distance > _MOST_UNKNOWN)
            return Verdict.DESCRIBED if aside else Verdict.DISLIKED, narrowed
        denies = kinds & {"negation", "exclusion"}
        if denies and distance <= 1 and (distance == 0 or "subject" not in cues[-1]):
            # "As long as it is not scary" is a wish, and "it was not scary" a report.
            report = _has([*earlier[-1:], kinds, cues[-1]], "copula") and not _has(sentence, "wish", "universal")
            report |= "negation" in kinds and _has(_since(sentence, ","), "seen")  # "I have seen X but not Y"
            report |= "exclusion" not in kinds and _has(_until(after, ".", ","), "?")  # "doesn't X star in it?"
            report &= not _is_relative(sentence) or _has(sentence, "seen")  # "a comedy that is not animated"
            if report or (distance and "exclusion" not in kinds and "copula" not in cues[-1]):
                return Verdict.DESCRIBED, False
            return Verdict.DISLIKED, narrowed
    stated = _has(cues, "copula") and _has(clause, "pronoun") and not _has(sentence, "wish", "universal")
    return Verdict.DESCRIBED if stated and not _is_relative(sentence) else Verdict.NAMED, False


def _is_relative(sentence: list[Kinds]) -> bool:
    """Whether the last pronoun points at nothing, as "that" does in "a place that is cheap"."""
    pairs = [pair for pair in pairwise([_STOP, *_since(sentence, "mark")]) if "pronoun" in pair[1]]
    return bool(pairs) and "definite" in pairs[-1][1] and pairs[-1][0] <= {"filler"}


def _exception(sentence: list[Kinds], after: list[Kinds], kinds: Kinds) -> Verdict:
    """An exception to a wish rules a thing out ("anything but"); one to a refusal asks for it ("nothing but")."""
    before = sentence[: max(at for at, each in enumerate(sentence) if each is kinds)]
    clause = _since(before[:-1] if before and "," in before[-1] else before, "mark")
    if _has(clause, "seen"):
        return Verdict.DESCRIBED
    # In "I like everything but horror is the best", it starts a new statement.
    statement = _has(clause, "like") and _has(_until(after, "mark"), "copula")
    if "stop" in kinds and (statement or not _has(clause, "universal")):
        return Verdict.NAMED
    if not before and not _has(_until(after, ".", "?"), "universal"):
        return Verdict.NAMED
    refused = _has(clause, "negation", "exclusion") != _has(clause, "hate")
    return Verdict.LIKED if refused and not _has(clause, "indifferent") else Verdict.DISLIKED


def _negated(earlier: list[Kinds]) -> bool:
    """Whether a negation governs the next word, perhaps through other words ("don't think I want to watch")."""
    unknown = 0
    for kinds in reversed(earlier):
        if kinds & {"negation", "hate"} and "stop" not in kinds:
            return True
        unknown += not kinds
        if kinds & {"subject", "stop", "exclusion", "seen"} or unknown > _MOST_UNKNOWN:
            break
    return False


def _opinion_after(cues: list[Kinds], subject: _Subject, is_item: bool) -> Verdict | None:
    """A verdict straight after a mention ("was not very good"), or in the next clause ("..., but I hate it")."""
    clause = _until(cues, "mark", "contrast")
    negated = False
    for kinds in _telling(clause):
        if "absent" in kinds:
            return Verdict.DISLIKED if _has(subject.gap, "wish") else Verdict.DESCRIBED
        if kinds & {"bad", "good"}:
            if not is_item and subject.gap and "article" in subject.gap[-1]:
                return Verdict.DESCRIBED  # "the action was dull"
            judged = (
                _has(_since(subject.gap, "mark"), "like", "hate", "exclusion", "excess")
                and subject.verdict in _OPINIONS
            )
            if judged and not _has(clause, "copula"):
                return None  # "no horror ok", "I want horror so bad"
            if ("bad" in kinds) == negated and subject.verdict == Verdict.DISLIKED and _has(clause, "wish"):
                return None  # "anything but horror would be great"
            if ("bad" in kinds) == negated and _has(_telling(subject.gap)[-1:], "exception", "exclusion"):
                return None if subject.verdict == Verdict.DISLIKED else Verdict.LIKED
            if ("bad" in kinds) != negated:
                return Verdict.DISLIKED
            return Verdict.ALLOWED if "allowed" in kinds else Verdict.LIKED
        negated ^= "negation" in kinds
        if not kinds & {"negation", "copula", "excess"}:
            break

    undecided = subject.verdict == Verdict.NAMED or (is_item and subject.verdict == Verdict.DESCRIBED)
    rest = cues[len(clause) :]
    if _telling(clause):
        return _remark(clause) if undecided else None
    turn = rest[:2]
    rest = rest[next((at for at, kinds in enumerate(rest) if not kinds & {"mark", "contrast"}), len(rest)) :]
    return _remark(_until(rest, "mark")) if undecided or _has(turn, "contrast") else None


def _remark(clause: list[Kinds]) -> Verdict | None:
    """The verdict of a clause that is nothing else: "not so much", "I can't stand him"."""
    cues = _telling(clause)
    if not cues or not all(cues):
        return None
    negated = _has(cues, "negation")
    for kinds in reversed(cues):
        if kinds & {"like", "good", "hate", "bad"} and not _has(cues, "seen"):
            return Verdict.DISLIKED if bool(kinds & {"hate", "bad"}) != negated else Verdict.LIKED
        if not kinds & {"pronoun", "refusal", "request"}:
            break
    return Verdict.DISLIKED if all(kinds & {"refusal", "request"} for kinds in cues) and _has(cues, "refusal") else None
