"""Turns what a chat asks for into the matcher's input."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

from .catalogue_lookups import Layered
from .parsing_request import Request, Wish, Word, as_text

PIECE_COLUMNS = ("newest_pieces", "earlier_pieces", "refused_pieces")
# Below the first novelty a chat is left to the networks, and above the second it goes to the matcher.
_NOVELTY = (0.5, 0.8)
# A word that the encoder has to spell in so many pieces means little to it.
_PIECES_OF_NAME = 3
_MOST_WORDS = 64


class Role:
    """What an entry of `request_ids` stands for. Those up to `ENTITY_EARLIER` each share one weight among them."""

    WORD, WORD_EARLIER, ENTITY, ENTITY_EARLIER, EXACT, REFUSED, KIND, ASKED, LIKED, DISLIKED = range(10)
    COUNT = 10


class Reliance(NamedTuple):
    """How a model divides a chat between its networks and its matcher.

    Attributes:
        least_share: The matcher's share of any chat that describes or names something, in hundredths.
        trust: How much familiar words, names and the assistant's messages count against new words.
    """

    least_share: int = 100
    trust: float = 0.0


class TermIndex(Mapping[str, int]):
    """The id of each term of a matcher: its place among the terms, counted on from the `first` id after the tokens."""

    def __init__(self, places: Layered[str, int], first: int) -> None:
        self.places, self._first, self._count = places, first, len(places)

    def __getitem__(self, term: str) -> int:
        return self._first + self.places[term]

    def __iter__(self) -> Iterator[str]:
        return iter(self.places)

    def __len__(self) -> int:
        return self._count


def request_share(request: Request, familiar: Collection[str], reliance: Reliance) -> int:
    """How much of the answer is left to the matcher, in hundredths. It grows with the share of words that are new.

    Args:
        familiar: The words that many training chats have.

    >>> request = Request(said=[("light", 1.0), ("comedy", 1.0)])
    >>> [request_share(request, {"comedy"}, Reliance(0, trust)) for trust in (0, 0.5, 1)]
    [100, 56, 0]
    """
    (least, trust), (low, high) = reliance, _NOVELTY
    new = sum(weight for word, weight in request.said if word not in familiar)
    known = sum(weight for word, weight in request.said if word in familiar) + request.named
    novelty = new and new / (new + min(1, trust) * known + trust * request.answered)
    share = 100 if request.asked else round(100 * min(1, max(0, (novelty - low) / (high - low))))
    return max(share, least if request.newest.words or request.named else 0)


def request_columns(
    request: Request,
    terms: Mapping[str, int],
    spell: Callable[[str], list[int]] | None,
    prompt: str,
) -> dict[str, list[int]]:
    """One chat's columns. `terms` gives the id of each term, and `spell` the sentence encoder's pieces for a text."""

    def is_exact(word: Word) -> bool:
        return bool(spell and len(spell(word.typed)) - len(spell("")) >= _PIECES_OF_NAME) and word.folded.isascii()

    def of_wish(wish: Wish, is_earlier: bool) -> Iterator[tuple[int | None, int]]:
        for word in wish.words[:_MOST_WORDS]:
            yield from ((terms.get(term), Role.WORD + is_earlier) for term in word.terms)
            if not is_earlier:
                codes = [term for term in word.terms if not term.isalpha() and not term.isdigit()]
                yield from ((terms.get(term), Role.EXACT) for term in codes or word.terms[: is_exact(word)])
        yield from ((node, Role.ENTITY + is_earlier) for node in wish.entities[:_MOST_WORDS])

    entries = [
        *of_wish(request.newest, False),
        *of_wish(request.earlier, True),
        *((word.entity or terms.get(word.terms[0]), Role.REFUSED) for word in request.refused[:_MOST_WORDS]),
        *((terms.get(kind), Role.KIND) for kind in request.kinds),
        *((node, Role.ASKED) for node in request.asked),
        *((node, Role.LIKED) for node in request.liked),
        *((node, Role.DISLIKED) for node in request.disliked),
    ]
    known = [(id_, role) for id_, role in dict.fromkeys(entries) if id_ is not None]
    columns = {
        "request_ids": [id_ for id_, _ in known],
        "request_roles": [role for _, role in known],
    }
    columns["request_leads"] = [int(bool(request.newest.words) and not request.is_by_example)]
    if spell:
        texts = map(as_text, (request.newest.words, request.earlier.words, request.refused))
        columns |= {name: spell(prompt + x) if x else [] for name, x in zip(PIECE_COLUMNS, texts, strict=True)}
    return columns
