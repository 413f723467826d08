"""Says why an item is offered, as a shop assistant would: its link to what the user likes, and the limits it meets."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

from .catalogue_roles import KINDS, MAKER
from .parsing_limits import BOUNDS, LOWER_BOUNDS, THING
from .parsing_state import ChatState
from .pipeline_facts import WORDING, Facts
from .pipeline_limits import Choice
from .pipeline_ties import Ties

_MOST_LIMITS, _MOST_TRIED = 2, 10
_WELL_RATED = 0.75


class Explainer:
    """Gives each item the most specific true reason. That is a fact, and not a trace of the network's computation."""

    def __init__(self, tokenizer: Any, model: Any) -> None:
        self._tokenizer, self._model, self._catalogue = tokenizer, model, tokenizer.catalogue
        self._facets, self.facts = tokenizer.reader.facets, Facts(tokenizer.reader.facets)

    def explain(self, items: Sequence[int], chat: ChatState, choice: Choice | None = None) -> list[dict[str, Any]]:
        """`because` and `path` for each item."""
        ties, found = Ties(self._tokenizer, self._model, self.facts, chat, items), []
        names, relations = self._catalogue.names, self._catalogue.graph.relations
        for item in items:
            tie, parts = ties.of(item), list(self._limits_met(item, chat))
            path = tie.path if tie else ()
            if tie and not parts and tie.is_common:
                parts = self._merits(item, chat, but=path[0][1] if path else None)
            parts = [part for part in parts if not tie or part.removesuffix(": yes") not in tie.because]
            because = "; ".join([tie.because, *parts] if tie else parts or self._on_its_own(item, chat, ties))
            if choice and choice.tests and (unknown := choice.unknown(item)):
                because += f", but it has no {' or '.join(map(self.facts.label, unknown))} listed"
            edges = [{"head": names[head], "relation": relations[x], "tail": names[tail]} for head, x, tail in path]
            found.append({"because": because, "path": edges})
        return found

    def _limits_met(self, item: int, chat: ChatState) -> Iterator[str]:
        """The item's own values in the newest columns that the chat limits or sorts by."""
        facts, said = self.facts, set[str]()
        for column, operator, value, *_ in reversed(chat.limits):
            is_new = len(said) < _MOST_LIMITS and column not in said and column != THING
            if is_new and operator not in ("has", "lacks") and (own := facts.phrase(item, column)):
                said.add(column)
                measure = self._facets.measures.get(column)
                if measure and operator in BOUNDS and value != measure.lows[item] == measure.highs[item]:
                    sides = ("before", "after") if measure.is_year else ("under", "over")
                    own += f", {sides[operator in LOWER_BOUNDS]} {facts.amount(value, column)}"
                yield own

    def _on_its_own(self, item: int, chat: ChatState, ties: Ties) -> list[str]:
        """With no tie to the chat, what speaks for the item itself. That it is popular is the last resort."""
        facts, known = self.facts, self._known(item, chat)
        kinds = [node for node, relation in known.items() if KINDS.search(facts.relations[relation])]
        parts = [facts.fact(item, *[x for x in kinds if known[x] == known[kinds[0]]][:2])] if kinds else []
        parts += self._merits(item, chat)
        if not parts and not self._tokenizer.lexicon.popularity:
            parts = list(islice(filter(None, (facts.phrase(item, x) for x in self._facets.relations[:_MOST_TRIED])), 2))
        if ties.is_by_words and self._model.sentences:
            return ["close in meaning to what you asked for", *parts[:1]]
        return parts or ["a popular choice" if self._is_popular(item) else "predicted from the whole chat"]

    def _known(self, item: int, chat: ChatState) -> dict[int, int]:
        """The entities by which people know an item, the best known first, each with its relation."""
        facts, found = self.facts, {}
        for node, (head, relation, _) in facts.edges(item).items():
            is_other = node in chat.disliked or self._catalogue.is_item(node) or facts.is_date(node)
            if head == item and facts.relations[relation] in WORDING and not is_other:
                found[node] = relation
        return found

    def _merits(self, item: int, chat: ChatState, but: int | None = None) -> list[str]:
        """Who made it, by any relation `but` one, and a good rating."""
        known, names = self._known(item, chat).items(), self.facts.relations
        makers = [node for node, relation in known if relation != but and MAKER.search(names[relation])]
        return [*(self.facts.fact(item, node) for node in makers[:1]), *self._rating(item)]

    def _rating(self, item: int) -> Iterator[str]:
        for column in self._facets.with_role("rating")[:1]:
            measure = self._facets.measures.get(column)
            if measure and measure.lows[item] >= measure.values[int(_WELL_RATED * (len(measure.values) - 1))]:
                yield f"rated {self.facts.value(item, column)}"

    def _is_popular(self, item: int) -> bool:
        popularity = self._tokenizer.lexicon.popularity
        return popularity.get(self._catalogue[item].id, 0) > self._mean if popularity else item in self._popular

    @cached_property
    def _mean(self) -> float:
        return sum(self._tokenizer.lexicon.popularity.values()) / len(self._catalogue)

    @cached_property
    def _popular(self) -> set[int]:
        return set(matcher.popular_items()) if (matcher := getattr(self._model, "matcher", None)) else set()
