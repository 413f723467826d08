"""Finds which item of a catalogue each row of a newer export is."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

from modeling_tscr.catalogue import Catalogue, Item
from modeling_tscr.parsing_words import name_key

from .item_ids import ItemIds


def known_ids(items: Sequence[Item], known: Catalogue, has_ids: bool) -> list[str]:
    """For each of `items`, its id in the catalogue, or one that the catalogue does not have.

    Args:
        has_ids: The export has a column of ids. Otherwise they were made from titles and the order of the rows.
    """
    if has_ids:
        ids, listed = ItemIds(known, {}), {item.id for item in items}

        def with_zeros(item: Item) -> str:
            """A spreadsheet saves the id 007 as 7."""
            alike = (x for x in ids.alike(item.id) if x not in listed and known[known.node_of[x]].title == item.title)
            listed.add(id_ := next(alike, item.id))
            return id_

        return [item.id if item.id in ids else with_zeros(item) for item in items]

    groups: dict[str, tuple[list[Item], list[int]]] = defaultdict(lambda: ([], []))
    for item in items:
        groups[name_key(item.title)][0].append(item)
    for node, item in enumerate(known):
        groups[name_key(item.title)][1].append(node)
    found = {item.id: known[node].id for new, old in groups.values() for item, node in _pairs(new, old, known)}
    taken = set(known.node_of)
    for item in (item for item in items if item.id not in found):
        spellings = (f"{item.id} #{number}" if number > 1 else item.id for number in count(1))
        taken.add(found.setdefault(item.id, next(x for x in spellings if x not in taken)))
    return [found[item.id] for item in items]


def _pairs(new: list[Item], old: list[int], known: Catalogue) -> Iterator[tuple[Item, int]]:
    """Among the items of one title, those with the most cells in common are the same. A remake has its own year."""
    years = [name for name in known.columns if "year" in name] if len(new) + len(old) > 2 else []
    left = dict.fromkeys(sorted(old, key=known.withdrawn.__contains__))
    by_content = defaultdict(list)
    for node in reversed(left):
        by_content[_content(known[node])].append(node)
    changed = []
    for item in new:
        if same := by_content[_content(item)]:
            del left[same[-1]]
            yield item, same.pop()
        else:
            changed.append(item)

    def shared(item: Item, node: int) -> int:
        return sum(known[node].fields.get(name) == value for name, value in item.fields.items())

    def fits(item: Item, node: int) -> bool:
        return all(len({str(x.fields[y]) for x in (item, known[node]) if y in x.fields}) < 2 for y in years)

    done = set()
    for item, node in sorted(((x, y) for x in changed for y in left if fits(x, y)), key=lambda pair: -shared(*pair)):
        if item.id not in done and node in left:
            done.add(item.id)
            del left[node]
            yield item, node


def _content(item: Item) -> str:
    return repr(sorted(item.fields.items()))
