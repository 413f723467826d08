"""Matches the items and entities of a catalogue with those of a checkpoint that has another one."""

from collections import Counter
from dataclasses import replace

import numpy as np

from modeling_tscr import Catalogue, Item
from modeling_tscr.catalogue_names import NameResolver
from modeling_tscr.catalogue_rows import column_name
from modeling_tscr.catalogue_spellings import Form
from modeling_tscr.modeling_base import UNMATCHED
from modeling_tscr.parsing_words import year_of

# Sources differ by a year or so.
_YEARS_APART = 1
_LEAST_SHARED = 3


def same_catalogue(new: Catalogue, old: NameResolver) -> bool:
    """Whether most of the smaller catalogue's ids stand for the same titles in both."""
    shared = ((item, old.catalogue.node_of[item.id]) for item in new if item.id in old.catalogue.node_of)
    agreeing = sum(
        item.title == old.catalogue[node].title or any(node in name.items for name in old.titles(item.title))
        for item, node in shared
    )
    return 2 * agreeing > min(len(new), len(old.catalogue))


def match_items(new: Catalogue, old: NameResolver) -> np.ndarray:
    """`(items,)` each item's old node, or `UNMATCHED`: by id within one catalogue, and otherwise by title and year."""
    by_id = old.catalogue.node_of if same_catalogue(new, old) else {}
    entities = np.concatenate([np.full(len(new), UNMATCHED), match_entities(new, old)])

    def by_title(node: int, item: Item) -> int:
        """Namesakes go by shared facts, then year, then popularity. A part of an old title needs facts to vouch."""
        year, facts, found = year_of(item.title), set(entities[new.graph.neighbours(node)].tolist()), []
        for name in (name for title in (item.title, *item.aliases) for name in old.titles(title)):
            for place, other in enumerate(name.items):
                shared = len(facts.intersection(old.catalogue.graph.neighbours(other).tolist()))
                gap = abs(year - theirs) if year and (theirs := old.years[other]) else _YEARS_APART
                whole = place < name.equals and name.form <= Form.RESPELT
                if gap <= _YEARS_APART and (whole or shared >= _LEAST_SHARED):
                    found.append((not whole, -shared, gap, place, other))
        return min(found)[-1] if found else UNMATCHED

    return np.array([by_id[x.id] if x.id in by_id else by_title(node, x) for node, x in enumerate(new)], np.int64)


def match_entities(new: Catalogue, old: NameResolver) -> np.ndarray:
    """`(entities,)` each entity's old node, or `UNMATCHED`."""
    return np.array([old.entity(name) or UNMATCHED for name in new.graph.entities], np.int64)


def with_borrowed_facts(new: Catalogue, names: NameResolver, matches: np.ndarray) -> Catalogue:
    """Fill the gaps in what is known of the matched items: descriptions, and relations that most of them lack."""
    old, graph, matched = names.catalogue, new.graph, np.flatnonzero(matches != UNMATCHED)
    known = graph.edges[np.isin(graph.edges[:, 0], matched)]
    holders = Counter(column_name(graph.relations[kind]) for _, kind in np.unique(known[:, :2], axis=0).tolist())
    relations = {column_name(name): name for name in graph.relations}
    entities = dict(zip(match_entities(new, names).tolist(), graph.entities, strict=True))
    facts: dict[int, list[tuple[str, str]]] = {}
    for head, kind, tail in old.facts[~old.is_item(old.facts[:, 2])].tolist():
        if 2 * holders[key := column_name(old.graph.relations[kind])] < len(matched):
            fact = relations.get(key, old.graph.relations[kind]), entities.get(tail, old.names[tail])
            facts.setdefault(head, []).append(fact)
    triples = [(item, *fact) for item in matched.tolist() for fact in facts.get(int(matches[item]), ())]
    items = tuple(
        item if item.description or match == UNMATCHED else replace(item, description=old[match].description)
        for item, match in zip(new, matches.tolist(), strict=True)
    )
    return replace(new, items=items, graph=graph.extended(0, triples))
