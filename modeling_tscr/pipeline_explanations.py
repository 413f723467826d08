"""Says how an item is tied to the chat: by the request's words, the graph's edges, co-mention or popularity."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from .parsing_state import ChatState
from .parsing_terms import Terms
from .pipeline_limits import Choice

Edge = tuple[int, int, int]

_WORDING = {
    "starring": "stars {}",
    "star": "stars {}",
    "actor": "stars {}",
    "cast": "stars {}",
    "director": "directed by {}",
    "writer": "written by {}",
    "author": "written by {}",
    "artist": "by {}",
    "brand": "made by {}",
    "genre": "in the {} genre",
    "genres": "in the {} genre",
    "decade": "from the {}",
    "category": "from {}",
    "categories": "from {}",
}
# People know a film by its stars more than by its editor, so a relation with no wording counts as a vaguer link.
_OBSCURITY = 20
# A link that is vaguer than this says less than co-mention does.
_SPECIFIC = 100
# An obscure link that is vaguer than this, such as a big distributor, says nothing.
_VAGUEST = 2000
# An entity that this share of the items have explains nothing, unless the chat names it.
_HUB_SHARE = 0.4
_POPULAR, _PREDICTED = "a popular choice", "predicted from the whole chat"
_MOST_SOURCES = 50
_MOST_WORDS = 3


class Explainer:
    """Gives each item the most specific true reason. That is a fact, and not a trace of the network's computation."""

    def __init__(self, tokenizer: Any, model: Any) -> None:
        catalogue, graph, popularity = tokenizer.catalogue, tokenizer.catalogue.graph, tokenizer.lexicon.popularity
        self._catalogue, self._relations, self._names, self._model = catalogue, graph.relations, catalogue.names, model
        self._tokenizer = tokenizer
        self._together = "chosen together with {} by other customers"
        if getattr(tokenizer, "read_chats", True):
            self._together = "mentioned together with {} in other chats" + " or orders" * bool(
                getattr(tokenizer, "history_length", 0)
            )
        self._vagueness = [1 if relation.casefold() in _WORDING else _OBSCURITY for relation in graph.relations]
        self._edges: dict[int, dict[int, Edge]] = defaultdict(dict)
        best_known = {relation: place for place, relation in enumerate(_WORDING)}
        order = [best_known.get(relation.casefold(), len(best_known)) for relation in graph.relations]
        for head, relation, tail in sorted(catalogue.facts.tolist(), key=lambda edge: order[edge[1]]):
            self._edges[head].setdefault(tail, (head, relation, tail))
            self._edges[tail].setdefault(head, (head, relation, tail))
        mean = sum(popularity.values()) / len(catalogue)
        self._popular = {node for node, id_ in enumerate(tokenizer.item_ids) if popularity.get(id_, 0) > mean}
        if not popularity and (matcher := getattr(model, "matcher", None)):
            self._popular = set(matcher.popular_items())

    def explain(self, items: Sequence[int], chat: ChatState, choice: Choice) -> list[dict[str, Any]]:
        """`because` and `path` for each item. Nothing that the user dislikes is given as a reason."""
        sources = [
            node for node in reversed(chat.mentioned) if node not in chat.disliked and node not in chat.withdrawn
        ][:_MOST_SOURCES]
        partners = self._model.co_mentions(list(filter(self._catalogue.is_item, sources)), items)
        reasons = [self._reason(item, sources, partners.get(item), chat) for item in items]
        if chat.request.newest.words and self._tokenizer.request_share(chat):
            terms = self._tokenizer.requests.terms
            reasons = [self._by_words(item, reason, chat, terms) for item, reason in zip(items, reasons, strict=True)]
        for item, reason in zip(items, reasons, strict=True) if choice.tests else ():
            if unknown := choice.unknown(item):
                reason["because"] += (
                    f", but it has no {' or '.join(map(self._tokenizer.reader.facets.label, unknown))} listed"
                )
        return reasons

    def _by_words(self, node: int, reason: dict[str, Any], chat: ChatState, terms: Terms) -> dict[str, Any]:
        """For a chat that describes what it wants, the words that an item has come before any vaguer reason."""
        if node in chat.mentioned or len(reason["path"]) == 1:
            return reason
        item, around = self._catalogue[node], self._edges.get(node, {})
        if meant := next((word.entity for word in chat.request.newest.words if word.entity in around), None):
            return {
                "because": f"{self._fact(node, meant)}, to suit the request",
                "path": [self._describe(around[meant])],
            }
        own = terms.of(item.description, self._catalogue.is_shop) | terms.of(item.title)
        words = [*dict.fromkeys(word.typed for word in chat.request.newest.words if own.get(word.terms[0]))]
        if words and not (reason["path"] and chat.request.liked):
            return {"because": "matches " + ", ".join(f'"{word}"' for word in words[:_MOST_WORDS]), "path": []}
        is_vague = reason["because"] in (_POPULAR, _PREDICTED) and self._model.sentences
        return {"because": "close in meaning to what was asked for", "path": []} if is_vague else reason

    def _reason(self, item: int, sources: list[int], partner: int | None, chat: ChatState) -> dict[str, Any]:
        if item in chat.mentioned:
            return {
                "because": "asked for by name" if item in chat.request.asked else "mentioned in the chat",
                "path": [],
            }
        link = min(self._links(item, sources, chat), default=None)
        if link and (partner is None or link[0] <= _SPECIFIC):
            return self._by_path(item, sources[link[2]], link[3])
        if partner is not None:
            return {"because": self._together.format(self._names[partner]), "path": []}
        return {"because": _POPULAR if item in self._popular else _PREDICTED, "path": []}

    def _links(self, item: int, sources: list[int], chat: ChatState) -> list[tuple[float, int, int, int]]:
        """Each path's vagueness, its edges, its source's age and the node next to the item."""
        around, links = self._edges.get(item, {}), []
        for age, source in enumerate(sources):
            if source in around:
                # What the chat itself names is a better reason than a link of the same size that it does not.
                links.append((len(self._edges[source]) / 10, 1, age, source))
            elif self._catalogue.is_item(source):
                beside = self._edges.get(source, {})
                for via in (around.keys() & beside.keys()) - chat.disliked:
                    size = len(self._edges[via])
                    vagueness = size * max(self._vagueness[around[via][1]], self._vagueness[beside[via][1]])
                    if size <= max(2, _HUB_SHARE * len(self._catalogue)) and vagueness <= max(_VAGUEST, size):
                        links.append((vagueness, 2, age, via))
        return links

    def _fact(self, item: int, via: int) -> str:
        edge = self._edges[item][via]
        relation = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", self._relations[edge[1]]).casefold()
        if edge[0] != item:
            return f"is the {relation} of {self._names[via]}"
        if relation in _WORDING:
            return _WORDING[relation].format(self._names[via])
        return f"has the {relation} {self._names[via]}"

    def _by_path(self, item: int, source: int, via: int) -> dict[str, Any]:
        edge, fact = self._edges[item][via], self._fact(item, via)
        if via == source:
            return {"because": f"{fact}, named in the chat", "path": [self._describe(edge)]}
        first = self._edges[source][via]
        link = "like" if (first[1], first[0] == via) == (edge[1], edge[0] == via) else "a link to"
        return {
            "because": f"{fact}, {link} {self._names[source]}",
            "path": [self._describe(first), self._describe(edge)],
        }

    def _describe(self, edge: Edge) -> dict[str, str]:
        head, relation, tail = edge
        return {"head": self._names[head], "relation": self._relations[relation], "tail": self._names[tail]}
