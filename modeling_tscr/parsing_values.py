"""Reads which values of columns a message asks for, such as "Italian or Thai", and which features, such as parking."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from .catalogue_facets import Facets
from .parsing_judgements import Judgement, judgement_after
from .parsing_limits import Change, Limit, Placed, Proposal
from .parsing_linker import Link
from .parsing_pieces import Pieces
from .parsing_polarity import Opinion, Verdict
from .parsing_stance import Stance, Stances, negation_before

_WANTED = (Verdict.LIKED, Verdict.NAMED, Verdict.ALLOWED)
_MOST_VALUES = _LONGEST_BARE_REQUEST = 12
_FLAG_REACH, _GAP_REACH, _LIST_REACH = 3, 6, 40


class _Value(NamedTuple):
    link: Link
    places: range


def wanted_features(stances: Stances, titles: Collection[int]) -> Iterator[Placed]:
    """The columns of yes or no. `titles` has the pieces of items' titles."""
    pieces, last, is_denied = stances.pieces, -9, False
    for place in pieces.having("flag"):
        if place in titles and not pieces.has(place - 1, "preposition", "negation"):
            continue
        start, end, _, senses = pieces[place]
        column, answer = senses["flag"]
        is_near = place - last <= _FLAG_REACH and stances.clauses[last] == stances.clauses[place]
        if place in stances.waived:
            yield place, Change("drop", (start, end), [column])
        elif stances.of[place] != Stance.REMARK and not (is_near and pieces[last].senses["flag"][0] == column):
            is_listed = is_denied and is_near and pieces.has(last + 1, "or")  # "no pool or parking"
            is_denied = is_listed or _is_denied(pieces, place, max(0, last + 1))
            if is_denied and pieces.has(place + 1, "copula") and pieces.has(place + 2, "allows"):  # "no pool is fine"
                yield place, Change("drop", (start, end), [column])
            else:
                yield place, Proposal(Limit(column, "is", answer != is_denied, (start, end)))
        last = place


def _is_denied(pieces: Pieces, place: int, bound: int) -> bool:
    """As in "no free parking", "pets aren't allowed" and "nut-free", but not in "we won't come if there is no pool"."""
    first = place - (place > 0 and pieces.senses(place - 1).keys() <= {"lacking"} and pieces.has(place - 2, "negation"))
    verb = place + 1 + pieces.has(place + 1, "copula")
    is_banned = pieces.has(verb, "negation") and pieces.has(verb + 1, "allowed")
    is_lacking = pieces.has(place + 1, "lacking") and not pieces.has(place + 2, "flag")
    negation = negation_before(pieces, first, bound)
    # "I won't stay anywhere without wifi" denies twice, and so does "no parking is a deal breaker".
    is_twice = (
        negation is not None
        and pieces.has(negation, "without")
        and negation_before(pieces, negation, bound) is not None
    )
    is_denied = negation is not None and not is_twice and not pieces.any_has(range(place - 4, place), "unless")
    return is_banned or is_lacking or is_denied != (judgement_after(pieces, place + 1) == Judgement.REFUSED)


class ValueReader:
    """Reads the entities that are asked for as limits on their columns.

    Args:
        is_loose: The training chats show that people who ask for a genre or the like accept much else. A value of a
            column that holds several is then a limit only in a firm sentence.
    """

    def __init__(self, facets: Facets, is_loose: bool) -> None:
        self._facets, self._is_loose = facets, is_loose

    def read(
        self,
        stances: Stances,
        values: Mapping[Link, range],
        judged: Mapping[Link, Opinion],
        firm: Collection[int],
        titles: Collection[int],
    ) -> Iterator[Placed]:
        """A limit for each column in each sentence. `firm` has the numbers of the firm sentences, and
        `titles` the pieces of items' titles.
        """
        pieces, facets, by_column = stances.pieces, self._facets, defaultdict(list)
        ends, choosing = {places[-1] for places in values.values()}, stances.sentences_with("or")
        lengths = Counter(stances.sentences)
        key: tuple[int, str, bool] | None = None
        last, is_example = -9, False
        for link, places in values.items():
            column, first, verdict = facets.column_of(link.node) or "", places[0], judged[link].verdict
            sentence, before = stances.sentences[first], _before_in_list(pieces, first)
            # In "Alien, a western or Tom Hanks", each is only an example. In "a western or Tom Hanks", either will do.
            is_listed = (
                sentence in choosing and before < first - 1 and pieces.any_has(range(before, first), "or", "stop")
            )
            is_example = is_listed and (before in titles or (before == last and is_example))
            is_other = before == last and pieces.any_has(range(before, first), "or")
            # "It has to be a comedy" describes nothing.
            is_demanded = verdict == Verdict.DESCRIBED and first in stances.demanded
            is_wanted = verdict in _WANTED or (is_demanded and negation_before(pieces, first) is None)
            # A long sentence with no word of wishing only talks about a genre.
            is_talk = stances.of[first] == Stance.PLAIN and lengths[sentence] > _LONGEST_BARE_REQUEST
            is_loose = (self._is_loose or is_talk) and not facets.is_single(column) and sentence not in firm
            is_aside, last = is_example or _is_aside(stances, places, ends), places[-1]
            if first in stances.waived:
                yield first, Change("drop", pieces.span(first, last), [column], link.node)
            elif is_wanted and _is_asked(stances, first, verdict) and not is_loose and not is_aside:
                role = self._role(pieces, link, places)
                key = key if is_other and key and not role else (sentence, role or column, bool(role))
                by_column[key].append(_Value(link, places))
        adding, allowing = stances.clauses_with("adds"), stances.clauses_with("allows", "lenient")
        # "Include" both adds and allows, and may well demand.
        tolerating = {stances.clauses[x] for x in pieces.having("allows", "lenient") if not pieces.has(x, "adds")}
        for (_, column, in_role), some in by_column.items():
            first, last, is_single = some[0].places[0], some[-1].places[-1], facets.is_single(column)
            is_added = stances.clauses[last] in adding
            # "A comedy too" narrows the last limit. "Comedies too" and "a comedy is fine too" widen it.
            is_wider = is_added and (is_single or stances.clauses[last] in allowing or pieces.is_plural(last))
            is_narrower = is_added or pieces.has(0, "and")
            joins = "or" if is_wider or pieces.has(first - 1, "or") else "and" if is_narrower else ""
            if not is_single and not is_wider and all(judged[x.link].verdict == Verdict.ALLOWED for x in some):
                continue  # "I don't mind horror" asks for none
            groups = _groups(pieces, some[-_MOST_VALUES:], is_single)
            limit = Limit(column, "has", groups, pieces.span(first, last), in_role=in_role)
            yield first, Proposal(limit, joins, only_widens=is_added and stances.clauses[last] in tolerating)

    def _role(self, pieces: Pieces, link: Link, places: range) -> str | None:
        """The column that is named beside a value and has it, as in "directed by"."""
        near = (places[0] - 1, places[0] - 2, places.stop, places.stop + 1)
        named = (x for place in near for x in pieces.senses(place).get("names", ()) if x in self._facets.relations)
        return next((column for column in named if len(self._facets.holders(link.node, column))), None)


def _is_asked(stances: Stances, first: int, verdict: Verdict) -> bool:
    """Of what users say of themselves, "I'll take a comedy" and "I'm on a budget" ask for a value."""
    if stances.of[first] == Stance.PERSONAL:
        start = stances.start_of_clause(first)
        return verdict != Verdict.NAMED or (first - start <= 2 and stances.pieces.has(start, "subject"))
    return stances.is_request(first)


def _before_in_list(pieces: Pieces, first: int) -> int:
    """The piece before a value, apart from the small words that join a list."""
    places = range(first - 1, first - _GAP_REACH, -1)
    return next((x for x in places if not pieces.has(x, "or", "stop", "determiner")), -1)


def _is_aside(stances: Stances, places: range, ends: Collection[int]) -> bool:
    """No hotel is asked for in "my hotel", "is the hotel quiet?" or "a guesthouse type of hotel"."""
    pieces, before = stances.pieces, places[0] - 1
    if len(places) == 1 and pieces.has(places[0], "pointing", "subject"):
        return True  # the code "it" of a language
    lead = before - pieces.has(before, "determiner", "definite")
    if pieces.has(places[-1], "things") and pieces.has(lead, "preposition") and pieces.has(lead - 1, "things"):
        return True  # "a cover for a backpack"
    if pieces.has(lead, "spent_on") and pieces.has(before, "definite") and pieces.has(lead - 1, "things"):
        return True  # "a rocking chair for the nursery"
    if pieces.has(before, "digits", "number") and pieces.has(before - 1, "room"):
        return True  # "we have 3 kids"
    if pieces.has(lead, "fitting") and lead < before:
        return True  # "it must fit in a small box"
    if pieces.has(before, "definite"):
        start = stances.start_of_clause(before)
        is_subject = start == before and pieces.has(places.stop, "wanting", "firm")
        return is_subject or (start == before - 1 and pieces.has(start, "copula", "auxiliary"))
    if pieces.has(before, "owner", "example"):
        return not pieces.has(before, "wanting")
    return pieces.has(before, "in_name") and pieces.has(before - 1, "names") and before - 2 in ends


def _groups(pieces: Pieces, values: list[_Value], is_single: bool) -> tuple[frozenset[int], ...]:
    """A "crime thriller" has both values. "Crime or thriller" and "westerns and musicals" have either."""
    start = values[0].places
    is_list = pieces.any_has(range(start.stop, min(values[-1].places[0], start.stop + _LIST_REACH)), "or")
    groups = [{values[0].link.node}]
    for (_, before), (link, places) in pairwise(values):
        gap = range(max(before.stop, places[0] - _GAP_REACH), places[0])
        is_plural = pieces.is_plural(places[-1]) and not pieces.has(start[0] - 1, "adds")
        is_other = (is_list and pieces.any_has(gap, "stop")) or (is_plural and pieces.any_has(gap, "and", "stop"))
        if pieces.any_has(gap, "correction") and not pieces.any_has(gap, "or", "adds", "allows"):
            groups = [{link.node}]
        elif is_single and not gap and len(values) == 2 and pieces[before[-1]].end + 1 == link.start:
            continue  # in "guesthouse hotel", the first word tells
        elif is_single or is_other or pieces.any_has(gap, "or"):
            groups.append({link.node})
        else:
            groups[-1].add(link.node)
    return tuple(dict.fromkeys(map(frozenset, groups)))
