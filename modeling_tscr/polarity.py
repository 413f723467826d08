"""Tells a dislike from any other mention, by the cue words around it. The cues of each language are data."""

from collections.abc import Mapping, Sequence

from .linker import Link
from .words import CLAUSE_BREAK, WORD, fold, phrase_of

_LOOK_BACK = 120
_LOOK_AHEAD = 60


class Polarity:
    """Reads the clause around each mention.

    Args:
        cues: Phrases by kind. `hate` and `like` come before a mention and `bad` and `good` after it; a
            `negation` turns any of them round. An `exclusion` ("no", "anything but") rules out what follows
            it, and so does an `exception` ("but not") unless it is to what has been `seen`. A `stop` ends the
            search, a `filler` or `copula` is skipped, and a `joiner` carries an opinion along a list.
    """

    def __init__(self, cues: Mapping[str, Sequence[str]]) -> None:
        self._kinds: dict[tuple[str, ...], set[str]] = {}
        for kind, phrases in cues.items():
            for phrase in phrases:
                self._kinds.setdefault(tuple(phrase_of(phrase).split()), set()).add(kind)
        self._longest = {words[0]: len(words) for words in sorted(self._kinds, key=len)}

    def dislikes(self, text: str, links: Sequence[Link]) -> list[bool]:
        """For each link, whether the speaker dislikes it or rules it out."""
        spans = list(dict.fromkeys((start, end) for _, start, end in links if start is not None and end is not None))
        verdicts: dict[int | None, bool] = {None: False}
        ruled_out = False
        for index, (start, end) in enumerate(spans):
            left = spans[index - 1][1] if index else 0
            right = spans[index + 1][0] if index + 1 < len(spans) else len(text)
            gap = text[max(left, start - _LOOK_BACK) : start]
            after = self._cues(CLAUSE_BREAK.split(text[end : min(right, end + _LOOK_AHEAD)])[0])
            listed = index and not CLAUSE_BREAK.search(gap.replace(",", "")) and self._only_joins(gap)
            if not listed:
                seen = any("seen" in kinds for kinds in self._cues(text[max(0, start - _LOOK_BACK) : start]))
                ruled_out = _dislike_before(self._cues(CLAUSE_BREAK.split(gap)[-1]), seen)
            verdict = _dislike_after(after)
            verdicts[start] = ruled_out if verdict is None else verdict
        return [verdicts[link.start] for link in links]

    def _only_joins(self, gap: str) -> bool:
        return all(kinds & {"joiner", "filler"} for kinds in self._cues(gap))

    def _cues(self, text: str) -> list[set[str]]:
        """The kinds of each phrase in turn, taking the longest; an empty set for any other word."""
        words = tuple(map(fold, WORD.findall(text)))
        found, start = [], 0
        while start < len(words):
            longest = self._longest.get(words[start], 1)
            size = next((n for n in range(longest, 1, -1) if words[start : start + n] in self._kinds), 1)
            found.append(self._kinds.get(words[start : start + size], set()))
            start += size
        return found


def _dislike_before(cues: list[set[str]], seen: bool) -> bool:
    """The opinion nearest before a mention decides."""
    cues = [kinds for kinds in cues if "filler" not in kinds]
    for distance, kinds in enumerate(reversed(cues)):
        earlier = cues[: len(cues) - distance - 1]
        if kinds & {"stop", "seen"}:
            return False
        if kinds & {"hate", "like"}:
            return ("hate" in kinds) != _negated(earlier)
        if distance == 0 and ("exclusion" in kinds or ("exception" in kinds and not seen)):
            return True
    return False


def _negated(earlier: list[set[str]]) -> bool:
    """Whether a negation governs the next word, perhaps through other verbs of liking ("don't want to watch")."""
    for kinds in reversed(earlier):
        if "like" not in kinds:
            return "negation" in kinds
    return False


def _dislike_after(cues: list[set[str]]) -> bool | None:
    """A verdict straight after a mention ("was not very good"), if there is one."""
    negated = False
    for kinds in cues:
        if kinds & {"bad", "good"}:
            return ("bad" in kinds) != negated
        if "negation" in kinds:
            negated = True
        elif not kinds & {"filler", "copula"}:
            break
    return None
