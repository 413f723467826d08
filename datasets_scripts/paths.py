"""Shortest paths in the knowledge graph by A* (the paper's Equation 7)."""

from functools import lru_cache
from heapq import heappop, heappush

import numpy as np

from modeling_tscr import Graph


class PathFinder:
    """Finds shortest paths, treating every edge as undirected.

    The heuristic is a perimeter around the goal: a node's exact distance if it is within a few hops,
    and one more than the perimeter's radius otherwise. That never overestimates, so paths are shortest.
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
        heads, tails = graph.edges[:, 0], graph.edges[:, 2]
        sources, targets = np.divmod(np.unique(np.concatenate([heads * size + tails, tails * size + heads])), size)
        degrees = np.bincount(sources, minlength=size)
        flat, ends = targets.tolist(), degrees.cumsum().tolist()
        self._neighbours = [flat[start:end] for start, end in zip([0, *ends], ends, strict=False)]
        self._degrees: list[int] = degrees.tolist()
        self._max_hops = size if max_hops is None else max_hops
        self._max_degree = size if max_degree is None else max_degree
        self._radius = min(2, (self._max_hops + 1) // 2)
        self._perimeter = lru_cache(maxsize=256)(self._distances_to)

    def find(self, source: int, target: int) -> list[int] | None:
        """The nodes of a shortest path, both ends included, or None if the limits allow none."""
        # Searching towards the busier end lets many pairs share its perimeter.
        if (self._degrees[source], source) <= (self._degrees[target], target):
            return self._search(source, target)
        path = self._search(target, source)
        return path and path[::-1]

    def _distances_to(self, goal: int) -> dict[int, int]:
        distances, ring = {goal: 0}, [goal]
        for distance in range(1, self._radius + 1):
            reached = {node for inner in ring for node in self._neighbours[inner]}
            ring = [node for node in reached if node not in distances and self._degrees[node] <= self._max_degree]
            distances |= dict.fromkeys(ring, distance)
        return distances

    def _search(self, start: int, goal: int) -> list[int] | None:
        degrees, max_hops, max_degree = self._degrees, self._max_hops, self._max_degree
        near, far = self._perimeter(goal), self._radius + 1
        parents, costs = {start: start}, {start: 0}
        frontier = [(0, 0, 0, start)]
        while frontier:
            _, negative_cost, _, node = heappop(frontier)
            if node == goal:
                path = [goal]
                while path[-1] != start:
                    path.append(parents[path[-1]])
                return path[::-1]
            if -negative_cost > costs[node]:
                continue
            cost = costs[node] + 1
            for neighbour in self._neighbours[node]:
                estimate = cost + near.get(neighbour, far)
                if (
                    estimate <= max_hops
                    and (degrees[neighbour] <= max_degree or neighbour == goal)
                    and cost < costs.get(neighbour, cost + 1)
                ):
                    parents[neighbour], costs[neighbour] = node, cost
                    heappush(frontier, (estimate, -cost, degrees[neighbour], neighbour))
        return None
