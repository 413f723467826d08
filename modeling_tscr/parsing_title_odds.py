"""The log-odds that a phrase is used as a title: a linear model of its shape, its capitals and its neighbours.

The weights that hold in any language are here. Those of a language's words, and all that a corpus
teaches, are added from `Lexicon.odds`.
"""

from enum import Enum

from .catalogue_names import Name, Rarity
from .catalogue_spellings import Form
from .parsing_scanner import Occurrence
from .parsing_words import Passage

# A phrase that starts at these odds is a title wherever it stands.
SURE = 6.0
ITEM = "@"
START, END = "^", "$"

# By the number of words, from one up. A longer phrase is sure.
_BY_LENGTH = {
    Rarity.PRONOUN: (-7.0, -5.0, -3.0, -1.0),
    Rarity.EVERYDAY: (-4.0, -3.0, -1.0, 1.0),
    Rarity.ORDINARY: (0.5, 2.0, 4.0),
    Rarity.RARE: (2.0,),
    Rarity.UNSPACED: (-7.0, -4.0, 0.5, 1.5, 3.0),
}
_BY_FORM = {Form.WHOLE: 0.0, Form.RESPELT: -1.0, Form.SHORTENED: -2.5, Form.SUBTITLE: -3.5}
_ALSO_AN_ENTITY = -12.0
_CAPITALS, _PRONOUN_CAPITALS = 5.5, 8.5
_CAPITAL_BESIDE = -1.5


class Case(Enum):
    """The letter case of a phrase. Where a whole sentence is shouted, it is plain."""

    PLAIN = "plain"
    CAPITALS = "capitals"
    UPPER = "upper"


def case_of(passage: Passage, first: int, stop: int) -> Case:
    typed = passage.typed
    if not typed[first][0].isupper() and not typed[stop - 1][0].isupper():
        return Case.PLAIN
    start, end = passage.start(first), passage.end(stop - 1)
    if end - start > 1 and passage.text[start:end].isupper():
        return Case.PLAIN if passage.text[max(0, start - 20) : end + 20].isupper() else Case.UPPER
    return Case.CAPITALS if any(map(passage.has_capital, range(first, stop))) else Case.PLAIN


def shape_odds(name: Name) -> float:
    """The odds from the phrase alone."""
    by_length = _BY_LENGTH[name.rarity]
    if name.entities:
        return _ALSO_AN_ENTITY
    if name.length > len(by_length):
        return SURE
    return by_length[name.length - 1] + _BY_FORM[name.form]


def describe(passage: Passage, occurrence: Occurrence, case: Case, item_end: int) -> tuple[float, list[str]]:
    """The odds that hold in any language, and the features that `Lexicon.odds` may have weights for.

    A feature is a tag and the tokens that it is about, such as `<2 have seen` for the two words before.

    Args:
        item_end: Where the last item before this phrase ends, as a token.
    """
    name, first, stop, slip = occurrence
    tokens = passage.tokens
    second, before = (START if at < 0 else ITEM if at == item_end - 1 else tokens[at] for at in (first - 2, first - 1))
    after, third = [*tokens[stop : stop + 2], END, END][:2]
    # What shows a title ("I loved X") shows a pronoun no less, so pronouns have context weights of their own.
    pronoun = "p" if name.rarity == Rarity.PRONOUN else ""
    features = [
        f"shape {name.rarity:d} {name.length} {name.form:d}",
        f"{pronoun}< {before}",
        f"{pronoun}<2 {second} {before}",
        f"{pronoun}> {after}",
        f"{pronoun}>2 {after} {third}",
        f"{pronoun}<> {before} {after}",
        f"= {name.phrase}",
        f"=< {before} {name.phrase}",
        f"=> {name.phrase} {after}",
    ]
    odds = shape_odds(name) - slip
    if case != Case.PLAIN:
        odds += _PRONOUN_CAPITALS if pronoun else _CAPITALS
        features += [f"{case.value} {name.rarity:d}", f"={case.value} {name.phrase}"]
    # A capital next door hints at a longer name: "Will Smith", or a title that the catalogue lacks.
    for tag, place in (("capital<", first - 1), ("capital>", stop)):
        if place != item_end - 1 and passage.has_capital(place):
            odds += _CAPITAL_BESIDE
            features.append(tag)
    return odds, features
