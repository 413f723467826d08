"""Brings a user's likes, dislikes and rules up to date with the opinions of one message."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from .catalogue_facets import Facets
from .catalogue_rows import FEATURE
from .parsing_limits import Said
from .parsing_linker import Link
from .parsing_polarity import Opinion, Verdict
from .parsing_standing import Standing
from .parsing_state import NEGATIVE, NEUTRAL, POSITIVE, ChatState, ParsedMention


class Opinions:
    """Follows one chat. `settle` chooses among the items that a shared title may mean."""

    def __init__(self, state: ChatState, standing: Standing, facets: Facets, settle: Callable[..., Link]) -> None:
        self._state, self._standing, self._facets, self._settle = state, standing, facets, settle
        self._is_item, self._graph = facets.catalogue.is_item, facets.catalogue.graph

    def hear(self, pairs: Iterable[tuple[Link, Opinion | None]], said: Said) -> Iterator[ParsedMention]:
        """Take in the links of one message. Whatever costs as much as a whole opinion is done once for its links."""
        state, liked_here = self._state, set[int]()
        for opinion, group in groupby(pairs, key=itemgetter(1)):
            links = [link for link, _ in group]
            verdict = self._verdict(links, opinion, said) if opinion else Verdict.DESCRIBED
            refused = self._rule(links, opinion, verdict, said, liked_here) if opinion else None
            for link in links:
                polarity, may_lift = NEUTRAL, link in said.lifting or link in said.waived
                if link.rivals:
                    link = self._settle(link, state.mentioned)
                    state.namesakes.update(link.rivals)
                if opinion and verdict == Verdict.DISLIKED:
                    polarity = self._dislike(link.node, opinion, refused)
                elif (
                    verdict != Verdict.DESCRIBED and (polarity := self._like(link.node, verdict, may_lift)) == POSITIVE
                ):
                    liked_here.add(link.node)
                is_disliked = link.node in state.disliked and link.node not in self._standing.withdrawn
                yield ParsedMention(link, polarity, is_disliked)

    def _verdict(self, links: list[Link], opinion: Opinion, said: Said) -> Verdict:
        if links[0] in said.waived:
            # "Forget what I said about horror" lifts a rule. With no rule to lift, "forget horror" makes one.
            if any(self._standing.refuses(frozenset({node})) for node in opinion.nodes):
                return Verdict.ALLOWED
            return Verdict.DISLIKED if opinion.verdict == Verdict.DISLIKED else Verdict.DESCRIBED
        if opinion.verdict == Verdict.REVERSED:
            return Verdict.DISLIKED if self._state.disliked.isdisjoint(opinion.nodes) else Verdict.ALLOWED
        return Verdict.DESCRIBED if said.compared.issuperset(links) else opinion.verdict

    def _rule(
        self, links: list[Link], opinion: Opinion, verdict: Verdict, said: Said, liked_here: set[int]
    ) -> int | None:
        """Make or lift the rule that an opinion calls for. Of the entities that it refuses, give the narrowest."""
        nodes = opinion.nodes
        if verdict not in (Verdict.DISLIKED, Verdict.DESCRIBED) and links[0] in said.lifting:
            self._standing.lift(nodes, is_wanted=verdict != Verdict.ALLOWED)
        # "I hated Adam Sandler in Click" and "I love horror, but nothing too scary" rule nothing out.
        if verdict != Verdict.DISLIKED or self._is_item(min(nodes)) or (opinion.narrowed and nodes <= liked_here):
            return None
        narrowest = min(nodes, key=lambda node: (len(self._graph.neighbours(node)), node))
        # A feature is limited by its own column, and a "no" to "Do you need parking?" is nothing against parking.
        column = self._facets.column_of(narrowest) or (None if self._facets.roles else FEATURE)
        if column and said.covered.isdisjoint(links):
            # No item has two values of such a column, so two in a row are a list.
            is_list = self._facets.is_single(column) and all(self._facets.column_of(node) == column for node in nodes)
            for refused in [frozenset({node}) for node in sorted(nodes)] if is_list else [nodes]:
                self._standing.refuse(column, refused, (links[0].start or 0, links[-1].end or 0))
        return narrowest

    def _like(self, node: int, verdict: Verdict, may_lift: bool) -> str:
        alone = frozenset({node})
        if may_lift:
            self._standing.lift(alone, is_wanted=verdict != Verdict.ALLOWED)
        if self._standing.refuses(alone) or node in self._standing.withdrawn:
            return NEUTRAL
        self._state.liked.add(node)
        self._state.disliked.discard(node)
        return POSITIVE

    def _dislike(self, node: int, opinion: Opinion, narrowest: int | None) -> str:
        # "No rom-coms" is nothing against comedy, so only the narrowest part counts as disliked.
        is_part = len(opinion.nodes) > 1 and (node != narrowest or node in self._state.liked)
        if not self._is_item(node) and (narrowest is None or is_part):
            return NEUTRAL
        self._state.liked.discard(node)
        self._state.disliked.add(node)
        return NEGATIVE
