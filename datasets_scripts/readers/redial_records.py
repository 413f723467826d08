"""Drops what ReDial's two sources say of the wrong film. Both were matched to the catalogue by title."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from modeling_tscr.catalogue import Item
from modeling_tscr.catalogue_graph import Triple
from modeling_tscr.parsing_words import phrase_of, split_qualifier, year_of

logger = logging.getLogger(__name__)

_CREDITS = ("director", "starring", "writer", "producer", "musicComposer", "cinematography", "editing")
# A page with a larger cast, and a director more than the film has, is about its whole series.
_LARGEST_CAST = 12
_LONG_SURNAME = 7


def without_contradictions(
    items: Sequence[Item], records: Mapping[str, Any], dbpedia: list[Triple]
) -> tuple[dict[str, Any], list[Triple]]:
    """The metadata's records by item id, and DBpedia's edges, that nothing contradicts.

    A record goes if it has none of the people whom DBpedia credits. It also goes if DBpedia does not vouch for it, and
    a film of another title or year has the same record with more right.
    """
    credits: dict[Any, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for head, relation, tail in dbpedia:
        if relation in _CREDITS and isinstance(head, int) and isinstance(tail, str):
            credits[head][relation].append(tail)
    vouched, wrong, series, sharing = set(), set(), set(), defaultdict(list)
    for node, item in enumerate(items):
        if not (record := records.get(item.id)):
            continue
        known, people = credits[node], [x for role in ("director", "star", "writer") for x in record.get(role, ())]
        sharing[record.get("imdb_id") or node].append(node)
        if _meet(people, (person for some in known.values() for person in some)):
            vouched.add(node)
            others = [x for x in known["director"] if not _meet([x], record.get("director", ()))]
            if len(known["starring"]) > _LARGEST_CAST and 0 < len(others) < len(known["director"]):
                series.add(node)
        elif people and (known["director"] or len(known["starring"]) > 1):
            wrong.add(node)
    for nodes in sharing.values():
        if owners := [items[node].title for node in nodes if node in vouched]:
            wrong.update(x for x in nodes if x not in vouched and not any(_agree(items[x].title, y) for y in owners))
    if wrong or series:
        logger.info(
            "%d records describe another film, and %d lists of credits a whole series. They are dropped.",
            len(wrong),
            len(series),
        )
    kept = {item.id: records[item.id] for node, item in enumerate(items) if item.id in records and node not in wrong}
    return kept, [edge for edge in dbpedia if not (edge[0] in series and edge[1] in _CREDITS)]


def _meet(names: Iterable[str], others: Iterable[str]) -> bool:
    """Whether two lists may have a person in common: by a whole name in any order, or by a surname that is long."""
    ours, theirs = ([_words(name) for name in some] for some in (names, others))
    return any(
        len({*a} & {*b}) >= min(2, len(a), len(b)) or (len(a[-1]) >= _LONG_SURNAME and a[-1] in b)
        for a in filter(None, ours)
        for b in filter(None, theirs)
    )


def _agree(title: str, other: str) -> bool:
    """Whether two titles may be one film: they share a word other than "the", and their years are at most one apart."""
    years = [year for year in (year_of(title), year_of(other)) if year]
    return bool({*_words(title)} & {*_words(other)} - {"the"}) and max(years, default=0) - min(years, default=0) <= 1


def _words(name: str) -> list[str]:
    return phrase_of(split_qualifier(name)[0]).split()
