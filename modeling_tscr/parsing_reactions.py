"""Reads what a user makes of a list: "more like the second", "cheaper", "none of those"."""

from collections.abc import Iterator
from itertools import pairwise

from .parsing_limits import Amount, Change, Limit, Proposal, Statement
from .parsing_line import Line, overlaps
from .parsing_linker import Link
from .parsing_patterns_questions import THAN
from .parsing_patterns_requests import NAMING
from .parsing_patterns_talk import (
    AFRESH,
    AGAINST,
    ELLIPSIS,
    FILLERS,
    FOR,
    IDLE,
    KNOWN,
    LISTED,
    MORE,
    NEW_OPINION,
    NOT_AGAINST,
    PRONOUN_AS_ITEM,
    REQUEST,
    SAME,
    SIMILAR,
    WISH,
)
from .parsing_polarity import Verdict
from .parsing_references import How, Reference
from .parsing_talk import Act, Comparative, Talk
from .parsing_utterance import Utterance
from .parsing_words import MARKS, Span

# As much evidence as the name of a column gives.
_SURE = 4.0


def reaction(said: Utterance) -> Talk:
    """A request, with whatever it says of the items in view."""
    line = said.line
    idle = [*(found.span for found in line.find(IDLE)), *_fillers(said)]
    plain = Talk(Act.REQUEST, line, bounds=(same := list(_same_values(said))), taken=[x.span for x in same], spent=idle)
    if not said.view.shown and not said.view.focus:
        return plain
    plain = plain._replace(refines=not (line.has(AFRESH) or said.wants_other_thing))
    comparatives = [x for x in said.comparatives if _is_open(x, said) and not said.wants_other_thing]
    bounds, judged = [*same, *(_bound(x, said) for x in comparatives)], list(_verdicts(said))
    verdicts = [link for reference, verdict in judged for link in _linked(reference, verdict, bool(comparatives), line)]
    if not (judged or bounds or said.titles or said.links or said.statements):
        verdicts += _of_focus(said)
    is_more = not (verdicts or bounds) and bool(judged or line.has(MORE) or _is_bare(said))
    if not (is_more or verdicts or bounds):
        return plain
    taken = [*(reference.span for reference, _ in judged), *(bound.span for bound in bounds)]
    act, spent = Act.MORE if is_more else Act.REQUEST, [*plain.spent, *_chatter(said)]
    steers = line.has(SIMILAR) and any(verdict == Verdict.LIKED for _, verdict in verdicts)
    return Talk(act, line, None, verdicts, bounds, taken, spent, is_more and line.has(AGAINST), steers, True)


def _fillers(said: Utterance) -> Iterator[Span]:
    """The words that only set or change a limit, such as "budget" and "fine", and others that describe nothing."""
    yield from (token[1:] for token in said.line if token.word in FILLERS)
    columns = {column for x in said.statements if isinstance(x, Amount | Change) for column in x.columns}
    columns.update(x.limit.column for x in said.statements if isinstance(x, Proposal) and x.limit.operator == "has")
    for start, end, _, senses in said.pieces:
        is_setting = not columns.isdisjoint(senses.get("names", ())) or (said.statements and "allows" in senses)
        if is_setting and "things" not in senses:
            yield start, end


def _same_values(said: Utterance) -> Iterator[Statement]:
    """The limit of "by the same director"."""
    catalogue, facets = said.indexes.catalogue, said.indexes.facets
    item = next(iter([*said.named, *said.view.focus]), said.view.example)
    for match, _, span in said.line.find(SAME) if item is not None else ():
        named = {
            *said.pieces.senses(said.pieces.touching(*span).stop - 1).get("names", ()),
            match["column"],
            f"{match['column']}s",
        }
        for column in [x for x in facets.relations if x in named][:1]:
            edges = catalogue.graph.edges_from([item or 0])
            own = edges[edges[:, 1] == catalogue.graph.relations.index(column), 2].tolist()
            groups = tuple(frozenset({node}) for node in own)
            yield Proposal(Limit(column, "has", groups, span, in_role=True)) if own else Change("unread", span)


def _linked(reference: Reference, verdict: Verdict | None, compares: bool, line: Line) -> list[tuple[Link, Verdict]]:
    """The opinions that the model is told of. To have seen an item is none, and nor is turning a list down."""
    is_all_liked = verdict == Verdict.LIKED and not (compares or line.has(MORE) or "alternative" in line.text)
    if verdict == Verdict.DESCRIBED or (reference.how == How.ALL and not is_all_liked):
        return []
    # "The second is too dear" is nothing against its kind.
    verdict = Verdict.DESCRIBED if compares and verdict != Verdict.LIKED else verdict or Verdict.LIKED
    return [(Link(node, *reference.span), verdict) for node in reference.nodes]


def _of_focus(said: Utterance) -> Iterator[tuple[Link, Verdict]]:
    """After talk about one item, "anything similar?" and "sounds dull" are about that item."""
    line = said.line
    cue = next(line.find(SIMILAR), None) or next(line.find(ELLIPSIS), None)
    if cue and (verdict := _verdict(line)):
        yield from ((Link(node, *cue.span), verdict) for node in said.view.focus)


def _is_bare(said: Utterance) -> bool:
    """Whether a message is against something, or wants the like of it, and has no word that could say what."""
    rest = said.line.masked((found.span, ".") for each in (AGAINST, SIMILAR) for found in said.line.find(each))
    return rest.text != said.line.text and not (said.links or said.statements) and said.is_small_talk(rest)


def _is_open(comparative: Comparative, said: Utterance) -> bool:
    """Whether no amount says how much, as in "cheaper than 500", and the column is not given up."""
    waives = not said.pieces.present.isdisjoint(("allows", "lenient", "waives_next", "waives_last"))
    own = (x for x in said.statements if (isinstance(x, Change) and waives) or (isinstance(x, Amount) and x.operator))
    return not comparative.is_superlative and all(comparative.column not in x.columns for x in own)


def _bound(comparative: Comparative, said: Utterance) -> Statement:
    """The limit that goes beyond the items that are singled out, or else beyond all that were shown."""
    singled = said.named if said.line.has(THAN) else said.meant(How.SINGLED)
    for nodes in (singled or (() if said.meant(How.ALL) else said.view.focus), said.view.shown):
        furthest, value = comparative.furthest(nodes, said.indexes.facets)
        if furthest:
            readings = {comparative.column: (_SURE, value, value)}
            operator = ">" if comparative.is_higher else "<"
            return Amount(comparative.span, operator, readings, is_explicit=True, only_narrows=True)
    return Change("unread", comparative.span)


def _verdicts(said: Utterance) -> Iterator[tuple[Reference, Verdict | None]]:
    """The opinion of a reference is in its own part of the message, or else in the parts that have no reference."""
    by_start = {reference.span[0]: reference for reference in said.references}
    parts = [part for clause in said.line.clauses() for part in _by_opinion(clause)]
    rest = Line(token for part in parts if "#" not in part.text for token in part)
    own = [None if "#" not in part.text else _verdict(part) for part in parts]
    for index, part in enumerate(parts):
        # In "not 1, 2 or 3" and "1, 2 and 3 are awful", a list goes on across a comma.
        near = (*own[:index][::-1], *own[index + 1 :]) if LISTED.fullmatch(part.text) else ()
        verdict = own[index] or next(filter(None, near), None)
        # "I have seen it, and loved it."
        verdict = (_verdict(rest) or verdict) if verdict in (None, Verdict.DESCRIBED) else verdict
        for place in (place for place, token in enumerate(part) if token.word == "#"):
            if reference := _settled(by_start[part[place].start], part, place, said):
                yield reference, verdict


def _settled(reference: Reference, part: Line, place: int, said: Utterance) -> Reference | None:
    """What a pronoun stands for. It stands for no item in "make it blue" and "one that folds"."""
    if reference.how != How.PRONOUN:
        return reference
    if said.meant(How.ALL) or _follows_title(reference, said):
        return None
    if len(said.words.within(reference.span)) > 1:  # "that one", with nothing singled out, is the first
        return reference._replace(nodes=said.view.focus or reference.nodes[:1], how=How.SINGLED)
    is_judged = said.view.focus and part.word(place - 1) not in ("make", "keep", "one", "something") and _verdict(part)
    if not is_judged and not PRONOUN_AS_ITEM.search(f"{part.before(place)} # {part.after(place + 1)}".strip()):
        return None
    return reference._replace(how=How.SINGLED if said.view.focus or not reference.nodes[1:] else How.ALL)


def _follows_title(reference: Reference, said: Utterance) -> bool:
    """As "that" does in "I loved Alien, anything like that?", whether or not the catalogue has the title."""
    line, start = said.line, reference.span[0]
    after_cues = (line[x.places.stop] for x in line.find(NAMING) if x.match["title"] and x.places.stop < len(line))
    typed = (x.start for x in after_cues if x.word not in ("#", "i", *MARKS) and said.passage.text[x.start].isupper())
    return any(other < start for other in (*typed, *(title.span[0] for title in said.titles)))


def _by_opinion(clause: Line) -> Iterator[Line]:
    """A clause in parts, cut where a new opinion starts between two references: "more like 2 not 3"."""
    places, start = [place for place, token in enumerate(clause) if token.word == "#"], 0
    for first, second in pairwise(places):
        between = Line(clause[first + 1 : second])
        if cue := next(between.find(NEW_OPINION), None):
            yield Line(clause[start : (start := first + 1 + cue.places.start)])
    yield Line(clause[start:])


def _verdict(part: Line) -> Verdict | None:
    if part.has(AGAINST) and not part.has(NOT_AGAINST):
        return Verdict.DISLIKED
    if part.has(SIMILAR) or (part.has(FOR) and not part.has(MORE)):
        return Verdict.LIKED
    return Verdict.DESCRIBED if part.has(KNOWN) else None


def _chatter(said: Utterance) -> Iterator[Span]:
    """The words that describe nothing that is wanted: "ugh", "those are awful", "show me others"."""
    kept = [(link.start or 0, link.end or 0) for link in said.links]
    kept += [said.pieces.span(place, place) for place in said.pieces.having("things")]
    compared = [comparative.span for comparative in said.comparatives]
    for clause in said.line.clauses():
        is_remark = "#" in clause.text or overlaps(clause.span(range(len(clause))), compared)
        is_remark |= clause.has(MORE) or clause.has(SIMILAR)
        if not is_remark and (clause.has(REQUEST) or WISH.match(clause.text)):
            continue
        stop = next((x.places.start for x in clause.find(WISH) if is_remark and x.places.start), len(clause))
        yield from (token[1:] for token in clause[:stop] if not overlaps(token[1:], kept))
