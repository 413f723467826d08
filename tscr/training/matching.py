"""Matches the items and entities of a corpus with those of a checkpoint that has another vocabulary."""

from collections import Counter
from dataclasses import replace

import numpy as np

from datasets_scripts import Corpus
from modeling_tscr import Graph, Item, TSCRTokenizer
from modeling_tscr.catalogue import Catalogue
from modeling_tscr.catalogue_rows import name_key
from modeling_tscr.catalogue_spellings import Form, Speller
from modeling_tscr.parsing_words import phrase_of, split_qualifier, year_of

UNMATCHED = -1
# Sources differ by a year or so.
_YEARS_APART = 1
_LEAST_SHARED = 3


def same_catalogue(catalogue: Catalogue, old: TSCRTokenizer) -> bool:
    """Whether most of the smaller catalogue's ids stand for the same titles in both."""
    titles = {item.id: _title_key(item) for item in old.catalogue}
    agreeing = sum(titles.get(item.id) == _title_key(item) for item in catalogue)
    return 2 * agreeing > min(len(catalogue), len(titles))


def match_items(catalogue: Catalogue, graph: Graph, old: TSCRTokenizer) -> np.ndarray:
    """`(items,)` each item's old node, or `UNMATCHED`: by id within one catalogue, and otherwise by title and year."""
    linker, speller = old.reader.linker, Speller(old.lexicon)
    by_id = linker.item_nodes if same_catalogue(catalogue, old) else {}
    entities = np.concatenate([np.full(len(catalogue), UNMATCHED), match_entities(graph, old.graph)])

    def by_title(node: int, item: Item) -> int:
        """Namesakes go by shared facts, then year, then popularity. A part of an old title needs facts to vouch."""
        year, facts = year_of(item.title), set(entities[graph.neighbours(node)].tolist())
        spellings = (pair for title in (item.title, *item.aliases) for pair in speller.spellings(title))
        names = (linker.names.get(phrase) for phrase, form in spellings if form == Form.WHOLE)
        found = []
        for name in filter(None, names):
            for place, other in enumerate(name.items):
                shared = len(facts.intersection(old.graph.neighbours(other).tolist()))
                gap, whole = _gap(year, linker.years[other]), place < name.equals and name.form <= Form.RESPELT
                if gap <= _YEARS_APART and (whole or shared >= _LEAST_SHARED):
                    found.append((not whole, -shared, gap, place, other))
        return min(found)[-1] if found else UNMATCHED

    return np.array([by_id[x.id] if x.id in by_id else by_title(node, x) for node, x in enumerate(catalogue)], np.int64)


def match_entities(graph: Graph, old: Graph) -> np.ndarray:
    """`(entities,)` each entity's old node, or `UNMATCHED`: by its name, or else by its words."""
    by_size = sorted(range(old.num_items, old.num_nodes), key=lambda node: len(old.neighbours(node)))
    names = {old.entities[node - old.num_items]: node for node in by_size}
    phrases = {phrase: node for name, node in names.items() if (phrase := phrase_of(name))}
    return np.array([names.get(name, phrases.get(phrase_of(name), UNMATCHED)) for name in graph.entities], np.int64)


def with_borrowed_facts(corpus: Corpus, old: TSCRTokenizer, matches: np.ndarray) -> Corpus:
    """Fill the gaps in what is known of the matched items: descriptions, and relations that most of them lack."""
    graph, matched = corpus.graph, np.flatnonzero(matches != UNMATCHED)
    known = graph.edges[np.isin(graph.edges[:, 0], matched)]
    holders = Counter(name_key(graph.relations[kind]) for _, kind in np.unique(known[:, :2], axis=0).tolist())
    relations, entities = ({name_key(name): name for name in names} for names in (graph.relations, graph.entities))
    facts: dict[int, list[tuple[str, str]]] = {}
    for head, kind, tail in old.graph.item_facts().tolist():
        relation, entity = old.graph.relations[kind], old.node_names[tail]
        if head < old.graph.num_items <= tail and 2 * holders[name_key(relation)] < len(matched):
            fact = relations.get(name_key(relation), relation), entities.get(name_key(entity), entity)
            facts.setdefault(head, []).append(fact)
    triples = [(item, *fact) for item in matched.tolist() for fact in facts.get(int(matches[item]), ())]
    catalogue = tuple(
        item if item.description or match == UNMATCHED else replace(item, description=old.catalogue[match].description)
        for item, match in zip(corpus.catalogue, matches.tolist(), strict=True)
    )
    return replace(corpus, catalogue=catalogue, graph=graph.extended(0, triples))


def _title_key(item: Item) -> str:
    return phrase_of(split_qualifier(item.title)[0])


def _gap(year: int | None, other: int | None) -> int:
    return abs(year - other) if year and other else _YEARS_APART
