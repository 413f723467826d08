"""NetworkX's side of speed.py: shortest paths under the limits of `PathFinder`."""

import networkx as nx

from modeling_tscr import Graph


class PeerPaths:
    """A hub is split into a node with only outgoing edges and one with only incoming, so no path runs through it."""

    def __init__(self, graph: Graph, max_hops: int | None, max_degree: int | None) -> None:
        size = graph.num_nodes
        self._max_hops = max_hops or size
        self._entrance = [node + size * (len(graph.neighbours(node)) > (max_degree or size)) for node in range(size)]
        self._graph = nx.DiGraph((head, self._entrance[tail]) for head, tail in graph.both_ways().tolist())
        self._graph.add_nodes_from(range(size))

    def find(self, source: int, target: int) -> list[int] | None:
        """NetworkX's search takes no limit on hops, so a longer path is dropped afterwards."""
        try:
            path = nx.bidirectional_shortest_path(self._graph, source, self._entrance[target])
        except nx.NetworkXNoPath:
            return None
        return path if len(path) <= self._max_hops + 1 else None
