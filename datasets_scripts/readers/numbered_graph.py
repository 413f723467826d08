"""The graph files of KBRD, CRSLab and UniCRS: `entity2id.json`, a list of the items' numbers, and edges by number."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from modeling_tscr.catalogue_graph import Triple

from .dbpedia import resource_name
from .files import DataError, read_json


def read_numbering(file: Path) -> dict[str, int]:
    numbers = read_json(file)
    if not isinstance(numbers, dict) or not all(str(number).isdecimal() for number in numbers.values()):
        raise DataError(file, None, 'this is not an object from names to whole numbers, as in {"Alien": 1}. Mend it.')
    return {name: int(number) for name, number in numbers.items()}


def read_item_numbers(file: Path) -> list[int]:
    numbers = read_json(file)
    if not isinstance(numbers, list) or not numbers or not all(str(number).isdecimal() for number in numbers):
        raise DataError(file, None, "this is not a list of the items' numbers in entity2id.json. Mend it.")
    return [int(number) for number in numbers]


def read_relation_names(file: Path) -> dict[int, str]:
    return {number: resource_name(name) for name, number in read_numbering(file).items()}


def graph_ends(entities: Mapping[str, int], items: Sequence[int]) -> dict[int, int | str]:
    """What each number stands for in a `Triple`: an item's place in the catalogue, or an entity's name."""
    names: dict[int, int | str] = {number: resource_name(name) for name, number in entities.items()}
    return names | {number: node for node, number in enumerate(items)}


def numbered_edges(file: Path, ends: Mapping[int, int | str], relations: Mapping[int, str]) -> Iterator[Triple]:
    """Read `{head: [[relation, tail]]}`. An end or a relation that has no name keeps its number as one."""
    graph = read_json(file)
    try:
        for head, edges in graph.items():
            for relation, tail in edges:
                named = int(head) in ends and int(tail) in ends
                kind = relations.get(relation) if named else None
                yield ends.get(int(head), f"#{head}"), kind or str(relation), ends.get(int(tail), f"#{tail}")
    except AttributeError, TypeError, ValueError:
        raise DataError(
            file, None, "this is not a graph of numbers, as in {head: [[relation, tail]]}. Mend it."
        ) from None
