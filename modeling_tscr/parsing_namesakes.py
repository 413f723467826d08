"""Settles which item a shared title means, from its own message and the ones before."""

from collections.abc import Callable, Mapping, Sequence

from .catalogue_names import NameResolver
from .parsing_linker import Link
from .parsing_words import Passage, phrase_of

# Tokens on either side in which a year, or a word such as "remake", speaks of the title.
_YEAR_REACH, _AGE_REACH = 5, 3
# An entity with more items than this is a genre or the like. It counts only right beside the title.
_MOST_ITEMS = 100


class Namesakes:
    """Goes by a year nearby, "original" or "remake", a person named beside it, an earlier mention, then popularity.

    Args:
        cues: The words of the kinds `older` and `newer`.
    """

    def __init__(self, names: NameResolver, cues: Mapping[str, Sequence[str]]) -> None:
        self._is_item, self._graph, self._years = names.catalogue.is_item, names.catalogue.graph, names.years
        self._ages = {phrase_of(cue): kind for kind in ("older", "newer") for cue in cues.get(kind, ())}

    def within_message(self, passage: Passage, links: list[Link]) -> list[Link]:
        """The links, with no rivals left wherever the message itself decides."""
        if not any(link.rivals for link in links):
            return links
        people = {link.node for link in links if self.is_specific(link.node)}
        return [
            self._narrowed(link, self._chosen(passage, links, index, people)) if link.rivals else link
            for index, link in enumerate(links)
        ]

    def within_chat(self, link: Link, earlier: Mapping[int, int]) -> Link:
        """Settle a link with rivals by the nodes of `earlier` messages, each with when it was last named."""
        equals = link.rivals[: link.equals]
        if said := [node for node in equals if node in earlier]:
            return self._narrowed(link, [max(said, key=earlier.__getitem__)])
        return self._narrowed(link, self._most_linked(equals, lambda node: node in earlier and self.is_specific(node)))

    def is_specific(self, node: int) -> bool:
        return not self._is_item(node) and len(self._graph.neighbours(node)) <= _MOST_ITEMS

    def _chosen(self, passage: Passage, links: list[Link], index: int, people: set[int]) -> Sequence[int]:
        link = links[index]
        assert link.start is not None and link.end is not None
        first, stop = passage.token_after(link.start), passage.token_after(link.end)
        # The words up to the next item on either side, and the entities that touch the title.
        low, high, beside = 0, len(passage.tokens), set()
        for other in links[max(0, index - 2) : index + 3]:
            if other is not link and other.start is not None and other.end is not None:
                other_first, other_stop = passage.token_after(other.start), passage.token_after(other.end)
                if not self._is_item(other.node):
                    beside |= {other.node} if other_stop == first or 0 <= other_first - stop <= 2 else set()
                elif other_stop <= first:
                    low = min(first, other_stop + 1)
                else:
                    high = min(high, max(stop, other_first - 2))

        def around(reach: int) -> list[str]:
            return passage.tokens[max(low, first - reach) : first] + passage.tokens[stop : min(high, stop + reach)]

        near = around(_YEAR_REACH)
        if dated := [node for node in link.rivals if str(self._years[node]) in near]:
            return dated[:1]
        equals = link.rivals[: link.equals]
        ages = {self._ages[token] for token in around(_AGE_REACH) if token in self._ages}
        years = {node: year for node in equals if (year := self._years[node])}
        if len(ages) == 1 and len(set(years.values())) > 1:
            return [(min if "older" in ages else max)(years, key=years.__getitem__)]
        return self._most_linked(equals, lambda node: node in people or node in beside)

    def _most_linked(self, items: Sequence[int], is_named: Callable[[int], bool]) -> list[int]:
        """Those of `items` that have the most edges to named entities."""
        counts = [sum(map(is_named, self._graph.neighbours(item).tolist())) for item in items]
        most = max(counts)
        return [item for item, count in zip(items, counts, strict=True) if count == most]

    @staticmethod
    def _narrowed(link: Link, items: Sequence[int]) -> Link:
        rivals = tuple(items) if len(items) > 1 else ()
        return link._replace(node=items[0], rivals=rivals, equals=len(rivals))
