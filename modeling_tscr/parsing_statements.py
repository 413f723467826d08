"""Reads what one message says about limits, before it is known what the earlier ones have said."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from .catalogue_roles import KINDS
from .parsing_amounts import AmountReader, Phrase
from .parsing_changes import CUES, after_undo, changes
from .parsing_indexes import Indexes
from .parsing_limits import (
    BOUNDS,
    ORDERS,
    Amount,
    Change,
    Limit,
    Placed,
    Proposal,
    Said,
    Statement,
)
from .parsing_linker import Link
from .parsing_orders import orders
from .parsing_pieces import Pieces
from .parsing_polarity import Opinion, Verdict
from .parsing_stance import Stance, Stances, negation_before
from .parsing_stated_amounts import gratis, stated_amounts
from .parsing_values import ValueReader, wanted_features
from .parsing_wanted_thing import wanted_things
from .parsing_words import Span

_SHORT_MESSAGE = 4
# With this many words or more, a message of which less than this share is known is in a language that has no file.
_LEAST_WORDS_TO_JUDGE, _LEAST_KNOWN = 6, 0.15


class Scan(NamedTuple):
    """What can be read of a message before its names are linked."""

    pieces: Pieces
    orders: list[tuple[Limit, range]]
    phrases: list[Phrase]

    def amounts(self) -> list[Span]:
        """Where the message surely gives an amount, and no title: "under 300", "from 2012"."""
        return [self.pieces.span(x.first, x.stop - 1) for x in self.phrases if self._is_sure(x)]

    def comparisons(self) -> list[Span]:
        """The amounts whose own words must not be taken for opinions of a name."""
        return [self.pieces.span(x.first, x.stop - 1) for x in self.phrases if x.is_compared]

    def _is_sure(self, phrase: Phrase) -> bool:
        has_unit = self.pieces.is_joined(phrase.number + 1) and self.pieces.has(phrase.number + 1, "units", "scale")
        if phrase.operator in BOUNDS or has_unit or any(place < phrase.number for place in phrase.names):
            return True
        # "Crazy about 300" is about the film.
        is_idiom = phrase.operator == "about" and phrase.is_bare and self.pieces.has(phrase.first - 1, "plain")
        has_cue = self.pieces.has(phrase.number - 1, "in_year") or (bool(phrase.operator) and not is_idiom)
        return has_cue and phrase.column is not None


class _Found(NamedTuple):
    """The statements of a message, and how they lie among its links."""

    statements: list[Placed]
    stances: Stances
    senses: set[str]
    placed: dict[Link, range]
    covered: frozenset[Link]
    heads: set[int]


class StatementReader:
    """Applies the `limits` of the files in `datasets_scripts/lexicon/words` to one catalogue."""

    def __init__(self, indexes: Indexes) -> None:
        facets, lexicon = indexes.facets, indexes.lexicon
        self._facets, self._is_loose = facets, lexicon.limits.get("loose", False)
        self.things, self._everyday = indexes.things, frozenset(lexicon.everyday)
        self._amounts, self._values = AmountReader(facets), ValueReader(facets, self._is_loose)
        self._vocabulary = indexes.vocabulary

    def scan(self, text: str) -> Scan:
        pieces = self._vocabulary.pieces(text)
        found = list(orders(pieces, self._facets))
        return Scan(pieces, found, list(self._amounts.phrases(pieces, {x for _, some in found for x in some})))

    def beside(self, scan: Scan, links: Sequence[Link]) -> Scan:
        """The scan without what is part of a name, as the numbers of "12 Years a Slave" and "PG-13" are."""
        if not scan.orders and not scan.phrases:
            return scan
        facets = self._facets
        inside = {place: link.node for link, places in _placed(scan.pieces, links).items() for place in places}

        def is_own(phrase: Phrase) -> bool:
            if (node := inside.get(phrase.number)) is None or facets.catalogue.is_item(node):
                return node is None
            is_year = any(facets.measures[column].is_year for column in phrase.readings)
            return is_year or phrase.operator in BOUNDS or not facets.column_of(node)

        kept = [(limit, places) for limit, places in scan.orders if inside.keys().isdisjoint(places)]
        return Scan(scan.pieces, kept, list(filter(is_own, scan.phrases)))

    def said(self, scan: Scan, judged: Mapping[Link, Opinion]) -> Said:
        """What a user's message says. `judged` has its links, each with the user's opinion."""
        pieces, (found, stances, senses, placed, covered, heads) = scan.pieces, self._find(scan, judged)
        statements = after_undo([statement for _, statement in found])
        if statements and ("foreign" in senses or self._is_foreign(pieces, placed)):
            return Said([Change("unread", x.span) for x in statements if not isinstance(x, Change)])
        corrects, is_short = "correction" in senses or "undo" in senses, len(pieces) <= _SHORT_MESSAGE
        is_short &= senses.isdisjoint(("subject", "and", "adds"))
        # "No wifi?" and "so horror is fine now, is it?" ask for nothing.
        questions = stances.questions()
        questions -= {stances.sentences[x] for x in pieces.having("wanting") if not pieces.has(x, "firm")}
        doubted = (x for at, x in found if stances.sentences[at] in questions and isinstance(x, Proposal))
        denials = {x.span for x in doubted if x.limit.value is False}
        statements = [statement for statement in statements if statement.span not in denials]
        sure = {link: at[0] for link, at in placed.items() if stances.sentences[at[0]] not in questions}
        lifting = (link for link, at in sure.items() if _lifts(stances.of[at], judged[link].verdict, corrects))
        # In "I sold my bed, and need a desk", the bed describes nothing.
        others = [x for x in pieces.having("things") if heads and stances.of[x] in (Stance.PERSONAL, Stance.REMARK)]
        ends = {place for x in scan.phrases if x.is_compared for place in range(x.number, x.stop)}
        named = [(x.node, places[-1]) for x, places in placed.items() if self._facets.catalogue.is_item(x.node)]
        is_question = pieces.at(len(pieces) - 1).word == "?" and "complaint" not in senses
        only_undoes = all(isinstance(x, Change) and x.action == "undo" for x in statements)
        return Said(
            statements,
            lifting=frozenset(lifting),
            covered=covered,
            compared=frozenset(link for link in covered if placed[link][0] in ends),
            waived=frozenset(link for link, places in placed.items() if places[0] in stances.waived) - covered,
            asked=[node for node, last in named if last in heads and not pieces.has(last + 1, "copula")],
            spent=[*(x.span for x in statements if _is_spent(x)), *(pieces.span(x, x) for x in others)],
            doubts=bool(questions),
            corrects=corrects or is_short,
            is_short=is_short and not corrects,
            is_bare=any(at[0] <= 1 and judged[x].verdict == Verdict.NAMED for x, at in placed.items()),
            is_idle=only_undoes and not judged and all(piece.senses for piece in pieces),
            keeps="same" in senses,
            assents=pieces.has(0, "assent") and not any(stances.sentences[x] == 0 for x in pieces.having("negation")),
            asks_about=is_question and stances.of[-2:-1] == [Stance.REMARK],
        )

    def offered(self, scan: Scan, judged: Mapping[Link, Opinion]) -> Said:
        """What the questions of an assistant's message propose, and the columns that they are about."""
        pieces, (found, stances, *_) = scan.pieces, self._find(scan, judged, is_offer=True)
        asking = stances.questions()
        asking |= stances.sentences_with("offers")
        inside = [piece.senses for place, piece in enumerate(pieces) if stances.sentences[place] in asking]
        columns = [column for own in inside for column in (*own.get("names", ()), *own.get("flag", ())[:1])]
        # "I could go up to 800. Would that do?"
        if any("relative" in x for x in inside) and not any(stances.sentences[at] in asking for at, _ in found):
            asking.add(min(asking) - 1)
        # A "yes" does not choose between "cheap or moderate".
        asking -= stances.sentences_with("or") | stances.sentences_with("objecting")
        offers = [statement for place, statement in found if stances.sentences[place] in asking]
        return Said(
            offers,
            columns=list(dict.fromkeys(columns)),
            avoids=any("avoiding" in own or "negated_verb" in own for own in inside),
        )

    def _find(self, scan: Scan, judged: Mapping[Link, Opinion], is_offer: bool = False) -> _Found:
        pieces, facets, placed = scan.pieces, self._facets, _placed(scan.pieces, judged)
        items = [places for link, places in placed.items() if facets.catalogue.is_item(link.node)]
        titles, named = {x for places in items for x in places}, {x for places in placed.values() for x in places}
        stances = Stances(pieces, titles, named)
        if is_offer:  # the assistant's "I" is no user
            stances.of = [Stance.PLAIN if stance == Stance.PERSONAL else stance for stance in stances.of]
        unnamed = (piece.senses for place, piece in enumerate(pieces) if place not in named)
        senses = set[str]().union(*unnamed) if named else pieces.present
        phrases = [phrase for phrase in scan.phrases if phrase.readings or phrase.operator in BOUNDS]
        taken = {place for _, places in scan.orders for place in places}
        for phrase in (x for x in phrases if x.column or x.operator in BOUNDS):
            lead = (place for place in range(phrase.first, phrase.number) if not pieces.has(place, "things"))
            taken.update(lead, range(phrase.number, phrase.stop), phrase.names)

        found = [*stated_amounts(stances, phrases), *self._of_orders(stances, scan)]
        covering = {place for phrase in phrases if phrase.readings for place in range(phrase.number, phrase.stop)}
        if "gratis" in senses and facets.price and facets.measures[facets.price].values[0] == 0:
            found += gratis(stances, facets.price)
        if "flag" in pieces.present:
            found += wanted_features(stances, titles)
            covering.update(pieces.having("flag"))
        firm = {stances.sentences[place] for place, statement in found if _is_firm(statement)}
        firm.update(stances.sentences[place] for place in pieces.having("firm") if place not in named)
        entities = {link: places for link, places in placed.items() if not facets.catalogue.is_item(link.node)}
        covered = frozenset(link for link, places in entities.items() if places[-1] in covering)
        values = {x: places for x, places in entities.items() if x not in covered and self._is_value(x, pieces, places)}
        # No thing is named by a part of a value, such as the "Noir" of the grape Pinot Noir.
        in_values = {x for link, at in values.items() for x in at if len(at) > 1 or not self._is_category(link)}
        things = list(wanted_things(stances, self.things, {x.stop - 1 for x in phrases}, taken | in_values))
        heads = {place for place, x in things if isinstance(x, Proposal) and x.limit.operator == "kind"}
        found += [*things, *(self._values.read(stances, values, judged, firm, titles) if values else ())]
        if not CUES.isdisjoint(senses):
            found += changes(stances, taken.union(titles, *values.values()), found)
        return _Found(sorted(found, key=lambda each: each[0]), stances, senses, placed, covered, heads)

    def _is_category(self, link: Link) -> bool:
        return bool(KINDS.search(self._facets.column_of(link.node) or ""))

    def _is_value(self, link: Link, pieces: Pieces, places: range) -> bool:
        """Whether an entity limits its column. A category "Chairs" that has cushions too gives way to the thing."""
        if not (column := self._facets.column_of(link.node)):
            return False
        if not self._is_category(link) or not (things := pieces.senses(places[-1]).get("things")):
            return True
        return self._facets.is_single(column) and self.things.is_all(link.node, things)

    def _of_orders(self, stances: Stances, scan: Scan) -> Iterator[Placed]:
        """Where requests are loose, the networks have learnt what "something newer" is worth."""
        for limit, (first, *_) in scan.orders:
            if first in stances.waived:
                yield first, Change("drop", limit.span, [limit.column])
            elif stances.of[first] not in (Stance.TASTE, Stance.REMARK):
                # "Wine has got so expensive" and "too cheap" lean no way.
                is_idle = stances.of[first] == Stance.PERSONAL or (
                    stances.pieces.has(first - 1, "adds", "excess")
                    and negation_before(stances.pieces, first - 1) is None
                )
                is_idle |= (
                    limit.operator == "high"
                    and stances.of[first] != Stance.WISH
                    and first - stances.start_of_clause(first) > 1
                )
                if limit.operator in ORDERS or not (is_idle or self._is_loose):
                    yield first, Proposal(limit)

    def _is_foreign(self, pieces: Pieces, placed: Mapping[Link, range]) -> bool:
        named = {place for places in placed.values() for place in places}
        words = [piece for place, piece in enumerate(pieces) if place not in named and piece.word[0].isalpha()]
        known = sum(bool(piece.senses) or piece.word in self._everyday for piece in words)
        return len(words) >= _LEAST_WORDS_TO_JUDGE and known < _LEAST_KNOWN * len(words)


def _placed(pieces: Pieces, links: Sequence[Link] | Mapping[Link, Opinion]) -> dict[Link, range]:
    """Each link that the text has, with the pieces that it touches."""
    spans = ((x, pieces.touching(x.start, x.end)) for x in links if x.start is not None and x.end is not None)
    return {link: places for link, places in spans if places}


def _is_firm(statement: Statement) -> bool:
    """Whoever gives an amount, a feature or an order is searching, and means the values beside it as limits too."""
    if isinstance(statement, Amount):
        return bool(statement.columns)
    return isinstance(statement, Proposal) and statement.limit.operator in ("is", *ORDERS)


def _is_spent(statement: Statement) -> bool:
    if isinstance(statement, Proposal):
        return statement.limit.sorts
    return isinstance(statement, Change) or statement.is_explicit or _is_firm(statement)


def _lifts(stance: Stance, verdict: Verdict, corrects: bool) -> bool:
    """A complaint or a mere mention lifts no rule."""
    if verdict == Verdict.NAMED:
        return stance == Stance.WISH or (corrects and stance == Stance.PLAIN)
    return stance != Stance.REMARK or verdict in (Verdict.ALLOWED, Verdict.REVERSED)
