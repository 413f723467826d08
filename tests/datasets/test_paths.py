import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from datasets_scripts import PathFinder
from modeling_tscr import Graph

SIZE = 14
nodes = st.integers(0, SIZE - 1)
triples = st.lists(st.tuples(nodes, st.sampled_from("ab"), nodes), max_size=30)


def as_networkx(graph):
    reference = nx.Graph(graph.edges[:, ::2].tolist())
    reference.add_nodes_from(range(graph.num_nodes))
    return reference


def hops(reference, source, target):
    try:
        return nx.shortest_path_length(reference, source, target)
    except nx.NetworkXNoPath:
        return None


@given(triples, st.none() | st.integers(1, 6), st.none() | st.integers(1, 5))
def test_paths_are_real_and_as_short_as_networkx_finds_within_the_limits(edges, max_hops, max_degree):
    graph = Graph.from_triples(SIZE, edges)
    finder, reference = PathFinder(graph, max_hops, max_degree), as_networkx(graph)
    passable = {node for node, degree in reference.degree if degree <= (max_degree or SIZE)}
    for source in range(SIZE):
        for target in range(source + 1):
            allowed = reference.subgraph(passable | {source, target})
            expected, path = hops(allowed, source, target), finder.find(source, target)
            if expected is None or expected > (max_hops or SIZE):
                assert path is None
            else:
                assert (path[0], path[-1], len(path) - 1) == (source, target, expected)
                assert nx.is_path(allowed, path)


@given(triples, nodes, nodes)
def test_the_choice_among_equals_depends_on_neither_direction_nor_edge_order(edges, source, target):
    flipped = [(tail, relation, head) for head, relation, tail in reversed(edges)]
    there = PathFinder(Graph.from_triples(SIZE, edges)).find(source, target)
    back = PathFinder(Graph.from_triples(SIZE, flipped)).find(target, source)
    assert there == (back and back[::-1])


def test_of_two_equal_paths_the_one_through_the_rarer_entity_is_taken():
    graph = Graph.from_triples(
        3, [*((item, "genre", "drama") for item in range(3)), (0, "by", "Zoe"), (1, "by", "Zoe")]
    )
    assert PathFinder(graph).find(0, 1) == [0, 3 + graph.entities.index("Zoe"), 1]


def test_with_the_limits_off_lengths_equal_networkx_on_the_real_graph(redial):
    graph, rng = redial.graph, np.random.default_rng(0)
    finder, reference = PathFinder(graph), as_networkx(graph)
    pairs = [
        *rng.integers(graph.num_items, size=(500, 2)).tolist(),
        *rng.integers(graph.num_nodes, size=(100, 2)).tolist(),
    ]
    found = [(path := finder.find(*pair)) and len(path) - 1 for pair in pairs]
    assert found == [hops(reference, *pair) for pair in pairs]
    assert {None, 2, 4, 5} <= set(found)
