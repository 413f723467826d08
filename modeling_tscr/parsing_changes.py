"""Finds the words that take limits back: "any price is fine", "scratch that", "start over"."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from .parsing_limits import BOUNDS, Change, Placed, Statement
from .parsing_stance import Stance, Stances

CUES = frozenset(("any", "waives_next", "waives_last", "undo", "reset", "allows", "lenient", "double", "halve"))
"""A message with none of these senses takes nothing back."""
_NAME_REACH = 4


def changes(stances: Stances, taken: Collection[int], found: Sequence[Placed]) -> list[Placed]:
    """The changes among the pieces that are not `taken` by the statements already `found`."""
    pieces, drops = stances.pieces, list(_drops(stances, taken))
    busy = {stances.clauses[place] for place, _ in found}
    dropping = {stances.clauses[place] for place, statement in (*found, *drops) if isinstance(statement, Change)}
    for place in pieces.having("reset", "double", "halve", "undo", "waives_next", "waives_last"):
        start, end, _, senses = pieces[place]
        # A clause that names what it takes back takes nothing else back.
        if place in taken or (clause := stances.clauses[place]) in dropping:
            continue
        is_denied = pieces.has(place - 1, "negation") and not pieces.has(place - 1, "any")  # "no" is an answer
        # "Start over" is none in "a film about starting over", and "go back" is none in "they go back in time".
        is_alone = _is_alone(stances, place)
        if "reset" in senses and not is_denied and is_alone:
            drops.append((place, Change("reset", (start, end))))
        elif pieces.has(place, "double", "halve") and clause not in busy:
            ahead = (pieces.senses(x) for x in range(place + 1, place + _NAME_REACH))
            named = [column for own in ahead for column in own.get("names", ())]
            if named or pieces.has(place + 1, "pointing", "end"):
                drops.append((place, Change("scale", (start, end), named, factor=2 if "double" in senses else 0.5)))
        elif "undo" in senses:
            # Beside other talk, "never mind" is about that talk.
            is_about_talk = (
                stances.sentences[place] or "wanting" in pieces.present or not pieces.has(place + 1, "end", "stop")
            )
            if is_alone and not is_denied and not ("waives_next" in senses and is_about_talk):
                drops.append((place, Change("undo", (start, end))))
        elif clause not in busy and (place in stances.waived or "waives_last" in senses):
            drops.append((place, Change("drop", (start, end))))
    return drops


def _is_alone(stances: Stances, place: int) -> bool:
    """Whether a phrase has only small words before it in its clause, and no object after it."""
    pieces, start = stances.pieces, max(stances.start_of_clause(place), place - _NAME_REACH - 1)
    is_first = all(
        (x == start or pieces.senses(x)) and not pieces.has(x, "preposition", "names") for x in range(start, place)
    )
    is_followed = pieces.has(place + 1, "digits", "number", "in_year", *BOUNDS) or not pieces.senses(place + 1)
    # A longer phrase, such as "back to the first", is clear whatever follows it.
    return is_first and (not is_followed or pieces[place].word.count(" ") > 2)


def _drops(stances: Stances, taken: Collection[int]) -> Iterator[Placed]:
    """The columns that are given up by name ("any price"), or by a word about them ("longer is fine")."""
    pieces, allowing = stances.pieces, stances.clauses_with("allows", "lenient")
    for place in pieces.having("names", "by"):
        start, end, _, senses = pieces[place]
        is_waived, by = place in stances.waived, senses.get("by", {})
        if place in taken or (stances.of[place] == Stance.REMARK and not is_waived):
            continue
        lead = place - 1 - (pieces.has(place - 1, "plain") and not pieces.has(place - 1, "any"))
        # "No budget" ends there, and "no colour other than red" does not.
        is_any = pieces.has(lead, "any") and (
            not pieces.has(lead, "negation") or pieces.has(place + 1, "end", "stop", "or_less", "filler")
        )
        is_allowed = stances.clauses[place] in allowing and not by.keys().isdisjoint(BOUNDS)
        if senses.get("names") and "things" not in senses and (is_waived or is_any):
            yield place, Change("drop", (pieces[lead].start if is_any else start, end), list(senses["names"]))
        elif columns := [x for some in by.values() for x in some if is_waived or is_allowed or "any" in by]:
            yield place, Change("drop", (start, end), columns)


def after_undo(statements: Sequence[Statement]) -> list[Statement]:
    """In "under 500, no, scratch that", the user takes back their own words, and nothing of an earlier message."""
    kept: list[Statement] = []
    for is_undo, some in groupby(statements, lambda x: isinstance(x, Change) and x.action == "undo"):
        if not is_undo:
            kept += some
        elif kept and not isinstance(kept[-1], Change):
            kept.pop()
        else:
            kept.append(next(some))
    return kept
