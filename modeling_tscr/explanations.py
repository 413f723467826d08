"""Says how a recommended item is tied to the chat, from the graph's real edges."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from .catalogue import Graph

Edge = tuple[int, int, int]


class Explainer:
    """Finds the most specific path of one or two named edges from something mentioned to an item.

    A path is a fact about the catalogue. It is not a trace of the network's computation.
    """

    def __init__(self, graph: Graph, node_names: Sequence[str]) -> None:
        self._relations, self._names, self._num_items = graph.relations, node_names, graph.num_items
        self._edges: dict[int, dict[int, Edge]] = defaultdict(dict)
        for head, relation, tail in graph.item_facts().tolist():
            self._edges[head].setdefault(tail, (head, relation, tail))
            self._edges[tail].setdefault(head, (head, relation, tail))

    def explain(self, item: int, mentioned: Sequence[int]) -> dict[str, Any]:
        """`because` and `path` for an item, given the distinct nodes mentioned, newest first."""
        if item in mentioned:
            return {"because": "mentioned in the chat", "path": []}
        around = self._edges.get(item, {})
        # A path is as specific as its busiest entity; among equals, the shorter and then the newer wins.
        options: list[tuple[int, int, int, int]] = []
        for age, source in enumerate(mentioned):
            if source in around:
                options.append((len(self._edges[source]), 1, age, source))
            elif source < self._num_items:
                shared = around.keys() & self._edges.get(source, {}).keys()
                options += [(len(self._edges[via]), 2, age, via) for via in shared]
        if not options:
            return {"because": "predicted from the chat as a whole", "path": []}

        _, hops, age, via = min(options)
        edge = around[via]
        fact = f"{self._relations[edge[1]]}: {self._names[via]}"
        if edge[0] != item:
            fact = f"{self._relations[edge[1]]} of {self._names[via]}"
        if hops == 1:
            return {"because": f"{fact}, named in the chat", "path": [self._describe(edge)]}
        source = mentioned[age]
        first = self._edges[source][via]
        link = "like" if (first[1], first[0] == via) == (edge[1], edge[0] == via) else "linked to"
        return {
            "because": f"{fact}, {link} {self._names[source]}",
            "path": [self._describe(first), self._describe(edge)],
        }

    def _describe(self, edge: Edge) -> dict[str, str]:
        head, relation, tail = edge
        return {"head": self._names[head], "relation": self._relations[relation], "tail": self._names[tail]}
