"""Finds the positions in a list that a message gives: "the second one", "number 3", "1 and 4", "the last two"."""

import re
from collections.abc import Callable, Iterator

from .parsing_limits import ORDERS
from .parsing_line import Found, Line
from .parsing_patterns_questions import QUESTION, TELL_ME, TEXT, WHICH
from .parsing_patterns_references import (
    AFTER_AMOUNT,
    AFTER_NUMBER,
    ARTICLE,
    BEFORE_AMOUNT,
    BEFORE_NO_POSITION,
    BEFORE_NUMBER,
    BEFORE_SUBJECT,
    BETWEEN_POSITIONS,
    CHAIN,
    COMPARISON,
    NO_POSITION,
    NUMBERS,
    ORDINALS,
    PARTICLES,
    POSITION,
)
from .parsing_patterns_talk import AGAINST, FOR, REQUEST, SIMILAR, TOPIC
from .parsing_pieces import Pieces
from .parsing_words import Span

# "2,3" lists two positions, while "2,300", "2.3", "$2" and "2-seat" give none.
_BEFORE_PART = re.compile(r"(?:\d[.:x]|[$€£¥]\s?)$")
_AFTER_PART = re.compile(r"[.:]\d|,\d{3}|\s?[%€£+\"]|-[^\W\d]")


class Positions:
    """Reads one message, for a list of `count` items. `is_noun` says whether a token names what they are."""

    def __init__(self, text: str, line: Line, pieces: Pieces, count: int, is_noun: Callable[[int], bool]) -> None:
        self._text, self._line, self._pieces, self._count, self._is_noun = text, line, pieces, count, is_noun

    def find(self) -> Iterator[tuple[Span, range]]:
        """Each stretch with its positions, which count from 0, or back from -1."""
        done = None
        for found in self._line.find(POSITION):
            between = " ".join(token.word for token in self._line[done : found.places.start])
            goes_on = done is not None and bool(BETWEEN_POSITIONS.fullmatch(between))
            if positions := self._positions(found, goes_on):
                done = found.places.stop + (not found.match["noun"] and self._is_noun(found.places.stop))
                yield self._line.span([found.places.start, done - 1]), positions

    def _positions(self, found: Found, goes_on: bool) -> range:
        match, nothing = found.match, range(0)
        if match["count"]:
            size = _number(match["count"])
            is_meant = self._is_ordinal(found, goes_on) and not self._is_counted(found.span)
            return nothing if not is_meant else range(size) if match["end"] in ("first", "top") else range(-size, 0)
        if match["ordinal"]:
            place = ORDINALS[match["ordinal"]]
            is_rank = place > 0 and not match["noun"] and self._is_superlative(found.places.stop)
            return range(place, place + 1) if self._is_ordinal(found, goes_on) and not is_rank else nothing
        if number := match["number"] or match["chinese"]:
            place = _number(number) - 1
            return (
                range(place, place + 1)
                if place >= 0 and (match["chinese"] or self._is_number(found, goes_on))
                else nothing
            )
        place = -2 if match["next_to_last"] else self._count // 2 if "middle" in match[0] else -("top" not in match[0])
        return range(place, place + 1)

    def _is_ordinal(self, found: Found, goes_on: bool) -> bool:
        """It is none in "my first flat", "second hand" and "a film about the first man in space"."""
        line, (match, places, _) = self._line, found
        before, after = line.before(places.start), line.after(places.stop)
        has_article, has_noun = bool(ARTICLE.match(match[0])), self._is_noun(places.stop)
        if match["noun"] and (match["noun"] not in (" thing", " place") or (has_article and line.has(QUESTION))):
            return has_article or not BEFORE_NO_POSITION.search(before)
        if match["noun"] or NO_POSITION.match(after) or (match["ordinal"] == "top" and not has_noun):
            return False
        if has_article:
            return not TOPIC.search(before) or bool(SIMILAR.search(before)) or before.endswith(("than", "to", "as"))
        if line.word(places.stop) in PARTICLES:  # "first off"
            return False
        is_led = BEFORE_NUMBER.search(before) and not BEFORE_NO_POSITION.search(before)
        return goes_on or bool(is_led and (has_noun or AFTER_NUMBER.match(after)))

    def _is_superlative(self, place: int) -> bool:
        """Whether a token makes a rank of the ordinal before it, as in "the second cheapest"."""
        own = self._pieces.touching(*self._line.span([place])) if place < len(self._line) else ()
        return self._pieces.any_has(own, *ORDERS)

    def _is_number(self, found: Found, goes_on: bool) -> bool:
        """Whether a number is a position, as in "more like 2", and no amount, as in "for 2" and "2 seats"."""
        line, (match, places, span) = self._line, found
        lead = self._text[max(0, line[places[-1]].start - 2) : line[places[-1]].start]
        if _BEFORE_PART.search(lead) or _AFTER_PART.match(self._text, span[1]):
            return False
        if "#" in lead or (match["label"] and not match["label"].startswith("no")):
            return True
        number, before, after = match["number"], line.before(places.start), line.after(places.stop)
        if _number(number) > (9 if goes_on else self._count) or ARTICLE.match(match[0]) or AFTER_AMOUNT.match(after):
            return False
        # The unit of "2 or 3 bedrooms" comes after its last number.
        chain = CHAIN.match(after)
        last = places[-1] + (len(chain[0].split()) if chain else 0)
        is_asked = (line.has(QUESTION) or line.has(TEXT)) and not TOPIC.search(before)
        is_subject = is_asked and (goes_on or bool(BEFORE_SUBJECT.fullmatch(before)))
        if self._is_counted(line.span([last]), *["units"] * is_subject) or COMPARISON.search(before):
            return False
        has_opinion = line.has(SIMILAR) or line.has(AGAINST) or line.has(FOR)
        if not number.isdigit() and not (line.has(TELL_ME) and number != "one"):  # "one and three"
            return goes_on or (bool(chain) and (has_opinion or is_asked) and bool(BEFORE_NUMBER.search(before)))
        if (
            is_subject
            or goes_on
            or match["label"]
            or (
                chain
                and (
                    chain[0].split()[2:]
                    or (after.startswith("and") and not before.endswith("between"))
                    or line.has(WHICH)
                )
            )
        ):
            return True
        is_clear = (
            (is_asked and not (line.has(REQUEST) and "of" not in before))
            or has_opinion
            or not BEFORE_AMOUNT.search(before)
        )
        is_led = BEFORE_NUMBER.search(before) or (line.has(SIMILAR) and not after)
        return is_clear and bool(is_led and AFTER_NUMBER.match(after))

    def _is_counted(self, span: Span, *senses: str) -> bool:
        """Whether a unit or the name of a column follows, as in "2 bedrooms"."""
        following = self._pieces.touching(*span).stop
        is_small = self._pieces.has(following, "plain", "one")
        return not is_small and self._pieces.has(following, *senses or ("units", "counts", "years", "spelt", "scale"))


def _number(word: str) -> int:
    return int(word) if word.isdigit() else NUMBERS[word]
