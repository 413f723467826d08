"""Tells how each part of a message is meant: as a request, a taste, a remark or the end of a limit."""

from collections.abc import Collection
from enum import Enum

from .parsing_pieces import Pieces

_POINTING_REACH = _DEMAND_REACH = 4
_NEGATION_REACH = 12
_MOST_UNKNOWN = 3
_CUES = {"wanting", "firm", "taste", "experience", "complaint", "pointing", "copula", "waives_next", "waives_last"}
# A negation reaches across words with these senses.
_QUIET = frozenset(("plain", "verb", "filler", "names", "things", "wanting", "in_year", "adds", "units"))


class Stance(Enum):
    PLAIN = "plain"  # "comedy, under two hours"
    WISH = "wish"  # "I want a comedy"
    TASTE = "taste"  # "I love comedies"
    PERSONAL = "personal"  # "I run a small business", "trains are expensive"
    REMARK = "remark"  # "these are over 500", "I saw a comedy"
    AFTER_REMARK = "after a remark"  # a later clause of such a sentence, which has no cue of its own


class Stances:
    """The stance of each piece, which the nearest cue before it in its sentence decides.

    Args:
        titles: The pieces of items' titles. "Alien is" starts a remark, as "it is" does.
        named: The pieces of all names. The "love" of "a love story" is no cue.

    Attributes:
        clauses, sentences: For each piece, where its clause starts, and the number of its sentence.
        demanded: The pieces that closely follow words such as "has to".
        waived: The pieces that the user no longer cares about, as in "forget the price".
    """

    def __init__(self, pieces: Pieces, titles: Collection[int], named: Collection[int]) -> None:
        self.pieces, self._titles, self._named = pieces, titles, named
        self.of, self.clauses, self.sentences = list[Stance](), list[int](), list[int]()
        self.demanded, self.waived = set[int](), set[int]()
        ends = pieces.having("end", "stop")
        stance, sentence = Stance.PLAIN, 0
        for start, stop in zip([0, *ends], [*ends, len(pieces)], strict=True):
            if start < stop and pieces.has(start, "end", "stop"):
                # A comma carries a taste along a list, and "but" does not.
                goes_on = not pieces.has(start, "end") and (stance == Stance.WISH or pieces[start].word == ",")
                stance = Stance.PLAIN if not goes_on else Stance.AFTER_REMARK if stance == Stance.REMARK else stance
                sentence += pieces.has(start, "end")
            if start < stop and self._is_about_something_else(start + pieces.has(start, "end", "stop"), stop):
                stance = Stance.PERSONAL
            elif stance == Stance.PERSONAL:
                stance = Stance.PLAIN
            stance = self._read_clause(range(start, stop), stance)
            self.clauses += [start] * (stop - start)
            self.sentences += [sentence] * (stop - start)

    def is_request(self, place: int) -> bool:
        return self.of[place] in (Stance.PLAIN, Stance.WISH)

    def start_of_clause(self, place: int) -> int:
        """The first word of a piece's clause."""
        return self.clauses[place] + self.pieces.has(self.clauses[place], "end", "stop")

    def clauses_with(self, *senses: str) -> set[int]:
        return {self.clauses[place] for place in self.pieces.having(*senses)}

    def sentences_with(self, sense: str) -> set[int]:
        return {self.sentences[place] for place in self.pieces.having(sense)}

    def questions(self) -> set[int]:
        """The sentences that end with a question mark. The mark itself opens the next one."""
        return {self.sentences[place] - 1 for place, piece in enumerate(self.pieces) if piece.word == "?"}

    def _is_about_something_else(self, first: int, stop: int) -> bool:
        """Whether the subject of a clause is the user, something of theirs, or a noun that no column has."""
        pieces, first = self.pieces, first + self.pieces.has(first, "and")
        if first >= stop or first in self._named:
            return False
        if pieces.has(first, "subject", "owner"):
            return True
        is_question = pieces.has(first, "copula")
        noun = first + is_question + pieces.has(first + is_question, "definite")
        if is_question:
            return noun in self._titles or (not pieces.senses(noun) and noun not in self._named)
        verb = next((x for x in range(noun, noun + _MOST_UNKNOWN) if pieces.senses(x) or x in self._named), noun)
        return verb > noun and pieces.has(verb, "copula") and len(pieces[verb].word) > 1

    def _read_clause(self, clause: range, stance: Stance) -> Stance:
        """Give each piece of a clause its stance, starting from the one that carries over. Returns the last."""
        pieces, first = self.pieces, clause.start + self.pieces.has(clause.start, "end", "stop")
        is_complaint = is_wish = is_waiving = False
        unwaived = unjudged = clause.start
        for place in clause:
            if not _CUES.isdisjoint(senses := pieces[place].senses) and place not in self._named:
                is_complaint |= "complaint" in senses
                is_report = "experience" in senses or ("copula" in senses and place - 1 in self._titles)
                if is_complaint or (not is_wish and (is_report or _points(pieces, first, place))):
                    stance = Stance.REMARK
                # In "I love anything funny", "anything" asks for nothing.
                elif pieces.has(place, "wanting", "firm") and not pieces.has(place - 1, "taste"):
                    stance, is_wish, is_waiving = Stance.WISH, True, is_waiving and "plain" in senses
                    if "firm" in senses or " " in pieces[place].word:
                        self.demanded.update(range(place + 1, min(clause.stop, place + 1 + _DEMAND_REACH)))
                elif "taste" in senses and not is_wish:
                    stance = Stance.TASTE
                    if pieces.any_has(range(max(first, place - 3), place), "copula"):  # "comedies are my favourite"
                        self.of[unjudged:], unjudged = [stance] * (place - unjudged), place
                if "waives_last" in senses:
                    self.waived.update(range(unwaived, place))
                    unwaived = place
                # "Don't forget my budget" and "did you forget it?" waive nothing.
                is_denied = pieces.has(place - 1, "negated_verb", "addressee")
                is_waiving |= "waives_next" in senses and not is_denied and not _sets_anew(pieces, place + 1)
            if is_waiving:
                self.waived.add(place)
            self.of.append(stance)
        return stance


def _sets_anew(pieces: Pieces, place: int) -> bool:
    """Whether a column is given a new value from some place on, as in "drop the price to 150"."""
    is_led = pieces.has(place, "names", "or_less") and pieces.has(place + 1, "to", ">=")
    return is_led and pieces.any_has(range(place + 2, place + 4), "digits", "number")


def _points(pieces: Pieces, first: int, place: int) -> bool:
    """Whether a word such as "that" is its clause's subject. It is not in "one that is", "it is for" or "it to 50"."""
    if not pieces.has(place, "pointing") or place - first >= _POINTING_REACH:
        return False
    is_relative = place > first and pieces.has(place, "relative") and not pieces.has(place - 1, "and", "copula")
    is_relative |= pieces.has(place, "relative") and pieces.has(place + 1, "negated_verb", "names")
    is_first = all(pieces.has(x, "plain", "negation", "correction", "half") for x in range(first, place))
    is_purpose = pieces.any_has((place + 1, place + 2), "spent_on") or pieces.has(place + 1, "to")
    return is_first and not is_relative and not is_purpose


def negation_before(pieces: Pieces, place: int, bound: int = 0) -> int | None:
    """The piece that denies the one at `place`, looking no further back than `bound`.

    A verb carries a negation across a noun, so "I don't want comedies over two hours" denies the amount, while "no
    horror under two hours" does not.
    """
    unknown, has_verb = 0, False
    for before in range(place - 1, max(bound, place - _NEGATION_REACH) - 1, -1):
        senses = pieces[before].senses
        if "negation" in senses:
            # "No I want it under 500" and "no make it under 500" start with an answer.
            is_answer = pieces.has(before + 1, "subject") or (pieces.has(before + 1, "correction") and not has_verb)
            is_reached = has_verb or not unknown or "negated_verb" in senses
            return before if is_reached and not is_answer else None
        if pieces.has(before, "end", "stop", "and", "waives_next", "lenient"):
            return None
        is_quiet = not _QUIET.isdisjoint(senses) and "flag" not in senses
        has_verb, unknown = "verb" in senses or (has_verb and is_quiet), unknown + (not is_quiet)
        if unknown > _MOST_UNKNOWN:
            return None
    return None
