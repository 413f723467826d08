"""Reads what the user makes of an amount or a feature in the words that follow it: "over 500 is a rip-off"."""

from enum import Enum

from .parsing_pieces import Pieces

_REACH = 4


class Judgement(Enum):
    REFUSED = "refused"  # "is too much", "bores me"
    TOO_LITTLE = "too little"  # "isn't enough", "is too small"
    UNCLEAR = "unclear"  # "is a nuisance", in words that no file has


def judgement_after(pieces: Pieces, place: int) -> Judgement | None:
    """The judgement that starts at a piece, if the words there pass one that is not plainly good."""
    if pieces.has(place, "nominal") and pieces.any_has((place + 1, place + 2), "negation", "waives_next"):
        return Judgement.REFUSED
    if pieces.has(place, "excess"):
        return Judgement.TOO_LITTLE if pieces.has(place + 1, "scant") else Judgement.REFUSED
    if pieces.has(place, "bad"):
        return Judgement.REFUSED
    if not pieces.has(place, "copula", "negated_copula"):
        is_verb = not pieces.senses(place) and pieces.has(place + 1, "object")  # "hurts my back"
        return Judgement.UNCLEAR if is_verb else None
    is_negated = pieces.has(place, "negated_copula")
    for after in range(place + 1, place + 1 + _REACH):
        if pieces.has(after, "enough"):
            return Judgement.TOO_LITTLE if is_negated else None
        if pieces.has(after, "bad", "approves", "allows"):
            return Judgement.REFUSED if pieces.has(after, "bad") != is_negated else None
        if not pieces.senses(after):
            return Judgement.UNCLEAR
        if not pieces.has(after, "plain", "filler") or pieces.has(after, "owner"):
            break
        is_negated ^= pieces.has(after, "negation")
    return None
