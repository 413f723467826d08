"""Chooses the one question that best divides the items which a vague request leaves."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from .catalogue_facets import ON_SALE
from .catalogue_roles import KINDS
from .parsing_indexes import Indexes
from .parsing_limits import THING
from .parsing_state import ChatState
from .parsing_words import Passage
from .pipeline_edition import Edition
from .pipeline_facts import Facts, listed

# How many of the best items a question is meant to divide.
_POOL = 40
# An item with less than this share of the best one's probability is no match.
_LEAST_SHARE = 0.003
_MOST_OPTIONS = 4
_MOST_WISHES = 1
# Below this chance that an answer tells two items apart, a question is not worth asking.
_LEAST_GAIN = 0.3
# A budget or a period divides the items in three, if their prices differ by this factor or their years by this many.
_RANGE_GAIN, _LEAST_SPREAD, _LEAST_YEARS = 2 / 3, 2.0, 20
# People can say which kind they want, more easily than which brand, and seldom which designer.
_OF_NAMES, _OF_FLAGS = 0.7, 0.65
_MOST_NAMES = 12
_UNASKED = ("name", "designer", "allergens", "allergen", "contains")
_LABELS = {"tags": "kind", "categories": "category", "genres": "genre"}


def is_vague(state: ChatState) -> bool:
    """Whether the user has given no example, and at most one wish beside the kind of thing."""
    catalogue, request = state.names.catalogue, state.request
    if request.asked or any(map(catalogue.is_item, state.liked)) or (state.talk and state.talk.goes_on):
        return False
    named = {word for node in state.liked for word in Passage(catalogue.names[node]).tokens}
    words = {word.folded for word in (*request.newest.words, *request.earlier.words)} - named
    things = max((1 + len(thing.modifiers) for thing in state.thing.value), default=0) if state.thing else 0
    limits = [limit for limit in state.limits if limit.column != THING and limit.operator not in ("has", "lacks")]
    if any(limit.sorts for limit in limits):
        return False
    return len(limits) + len(state.liked) + max(0, len(words) - things) <= _MOST_WISHES


def best_question(scores: Mapping[int, float], state: ChatState, edition: Edition, shown: int) -> str:
    """A question that the chat has not had yet, or nothing if none divides the best items well or all are `shown`."""
    indexes, facts = edition.tokenizer.reader.indexes, edition.explainer.facts
    least = _LEAST_SHARE * max(scores.values())
    kind = {node for thing in state.thing.value for node in indexes.things.items(thing)} if state.thing else scores
    if len(nodes := [node for node, score in scores.items() if score >= least and node in kind][:_POOL]) <= shown:
        return ""
    facets, asked = indexes.facets, " ".join(x.text for x in state.passages[state.topic :] if x.text.endswith("?"))
    settled = {limit.column for limit in state.limits if limit.operator != "lacks"}
    settled.update(filter(None, map(facets.column_of, state.liked)))
    found = (
        *_about_values(nodes, indexes, facts),
        *_about_flags(nodes, indexes, facts),
        *_about_numbers(nodes, indexes, facts),
    )
    new = (x for x in found if x[1] not in settled and x[2].rpartition(". ")[2].partition(":")[0] not in asked)
    gain, _, question = max(new, default=(0, "", ""))
    return question if gain >= _LEAST_GAIN else ""


def _gain(counts: Sequence[int], total: int) -> float:
    """The chance that two items have different options, if each has one at all. It is Gini's impurity, scaled."""
    shares = np.array(counts) / max(total, sum(counts))
    return float(shares.sum() * (1 - ((shares / shares.sum()) ** 2).sum()))


def _about_values(nodes: Sequence[int], indexes: Indexes, facts: Facts) -> Iterator[tuple[float, str, str]]:
    catalogue, values = indexes.catalogue, defaultdict[int, Counter[int]](Counter)
    for node in nodes:
        for other, (head, relation, _) in facts.edges(node).items():
            values[relation][other] += head == node and not catalogue.is_item(other)
    for relation, counts in values.items():
        column, label = catalogue.graph.relations[relation], facts.relations[relation]
        # An option is of use only if the user's answer would be understood.
        common = (x for x in counts.most_common(2 * _MOST_OPTIONS) if 1 < x[1] < 0.9 * len(nodes))
        options = [x for x in common if _is_linked(x[0], indexes, facts)][:_MOST_OPTIONS]
        is_kind = bool(KINDS.search(label))
        is_few = is_kind or (len(counts) <= _MOST_NAMES and label not in _UNASKED)
        if options[1:] and is_few and column in indexes.facets.relations:
            gain = _gain([count for _, count in options], len(nodes)) * (1 if is_kind else _OF_NAMES)
            names = listed([facts.name(node) for node, _ in options], "or")
            yield gain, column, f"Which {_LABELS.get(label, label)} would you like: {names}?"


def _is_linked(entity: int, indexes: Indexes, facts: Facts) -> bool:
    return any(link.node == entity for link in indexes.linker.link(Passage(facts.name(entity).casefold())))


def _about_flags(nodes: Sequence[int], indexes: Indexes, facts: Facts) -> Iterator[tuple[float, str, str]]:
    for column in (name for name in indexes.facets.flags if name != ON_SALE):
        if (counts := indexes.facets.answers[column][:, list(nodes)].sum(axis=1)).any():
            yield _OF_FLAGS * _gain(counts.tolist(), len(nodes)), column, f'Do you need "{facts.label(column)}"?'


def _about_numbers(nodes: Sequence[int], indexes: Indexes, facts: Facts) -> Iterator[tuple[float, str, str]]:
    for column, measure in indexes.facets.measures.items():
        values = measure.lows[list(nodes)]
        if not (measure.is_year or column == indexes.facets.price) or not len(values := values[values > 0]):
            continue
        least, most = values.min(), values.max()
        if most >= (least + _LEAST_YEARS if measure.is_year else _LEAST_SPREAD * least):
            span = f"The best matches run from {facts.amount(least, column)} to {facts.amount(most, column)}."
            label, weight = ("years", _OF_NAMES) if measure.is_year else (facts.label(column), 1)
            yield weight * _RANGE_GAIN * len(values) / len(nodes), column, f"{span} What {label} do you have in mind?"
