"""Shortest paths in the knowledge graph by A* (the paper's Equation 7)."""

from functools import cache
from heapq import heappop, heappush

import numpy as np

from modeling_tscr import Graph

_FAR = 3


class PathFinder:
    """Finds shortest paths, treating every edge as undirected.

    The heuristic is a node's exact distance from the goal if that is at most two hops, which the two nodes' neighbours
    show, and three otherwise. That never overestimates, so paths are shortest.
    Among equally short paths the choice is fixed, leans to nodes of low degree, and is the same in both directions.

    Args:
        max_hops: Longer paths are not found. None for no limit.
        max_degree: A node with more neighbours is a hub, which may end a path but not lie inside one.

    >>> graph = Graph.from_triples(3, [(0, "starring", "Ann"), (1, "starring", "Ann"), (2, "genre", "war")])
    >>> finder = PathFinder(graph)
    >>> finder.find(0, 1), finder.find(0, 2)
    ([0, 3, 1], None)
    """

    def __init__(self, graph: Graph, max_hops: int | None = None, max_degree: int | None = None) -> None:
        size = graph.num_nodes
        self._degrees = [len(graph.neighbours(node)) for node in range(size)]
        self._max_hops = size if max_hops is None else max_hops
        passable = np.array(self._degrees) <= (size if max_degree is None else max_degree)

        @cache
        def neighbours(node: int) -> frozenset[int]:
            """Those that a path may run through."""
            others = graph.neighbours(node)
            return frozenset(others[passable[others]].tolist())

        self._neighbours = neighbours
        self._edges = set((graph.both_ways() @ [size, 1]).tolist())

    def find(self, source: int, target: int) -> list[int] | None:
        """The nodes of a shortest path, both ends included, or None if the limits allow none."""
        if source == target:
            return [source]
        if source * len(self._degrees) + target in self._edges:
            return [source, target]
        # From the quieter end there are fewer ways to try.
        if (self._degrees[source], source) <= (self._degrees[target], target):
            return self._search(source, target)
        path = self._search(target, source)
        return path and path[::-1]

    def _search(self, start: int, goal: int) -> list[int] | None:
        """For ends that no edge joins. A node two hops from the goal ends the search, so none nearer is ever met."""
        degrees, neighbours, beside_goal = self._degrees, self._neighbours, self._neighbours(goal)
        parents, costs = {start: start}, {start: 0}
        frontier = [(_FAR - 1, 0, 0, start)] if beside_goal and self._max_hops > 1 else []
        while frontier:
            _, negative_cost, _, node = heappop(frontier)
            if -negative_cost > costs[node]:
                continue
            if shared := neighbours(node) & beside_goal:
                path = [goal, min(shared, key=lambda each: (degrees[each], each)), node]
                while path[-1] != start:
                    path.append(parents[path[-1]])
                return path[::-1]
            cost = costs[node] + 1
            for neighbour in neighbours(node) if cost + _FAR - 1 <= self._max_hops else ():
                if cost < costs.get(neighbour, cost + 1):
                    estimate = cost + _FAR - (not beside_goal.isdisjoint(neighbours(neighbour)))
                    if estimate <= self._max_hops:
                        parents[neighbour], costs[neighbour] = node, cost
                        heappush(frontier, (estimate, -cost, degrees[neighbour], neighbour))
        return None
