"""Says why an item is offered, as a shop assistant would: its link to what the user likes, and the limits it meets."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby, islice
from typing import Any, NamedTuple

from .catalogue_roles import KINDS, MAKER
from .parsing_limits import BOUNDS, THING
from .parsing_state import ChatState
from .parsing_words import Passage
from .pipeline_facts import WORDING, Edge, Facts
from .pipeline_limits import Choice

# People know a film by its stars more than by its editor, so a relation with no wording counts as a vaguer link.
_OBSCURITY = 20
# A link that is vaguer than this says less than co-mention does.
_SPECIFIC = 100
# An obscure link that is vaguer than this, such as a big distributor, says nothing.
_VAGUEST = 2000
# An entity that this share of the items have explains nothing, unless the chat names it.
_HUB_SHARE = 0.4
_MOST_SOURCES = 50
_MOST_WORDS = 3
_MOST_LIMITS = 2
_WELL_RATED = 0.75


class Reason(NamedTuple):
    because: str
    path: Sequence[Edge] = ()


class Explainer:
    """Gives each item the most specific true reason. That is a fact, and not a trace of the network's computation."""

    def __init__(self, tokenizer: Any, model: Any) -> None:
        self._tokenizer, self._model, self._catalogue = tokenizer, model, tokenizer.catalogue
        self._indexes, self._facets = tokenizer.reader.indexes, tokenizer.reader.facets
        self.facts = Facts(self._facets)
        self._together = "chosen together with {} by other customers"
        if getattr(tokenizer, "read_chats", True):
            self._together = "mentioned together with {} in other chats" + " or orders" * bool(
                getattr(tokenizer, "history_length", 0)
            )

    def explain(self, items: Sequence[int], chat: ChatState, choice: Choice) -> list[dict[str, Any]]:
        """`because` and `path` for each item. Only what the user has named, and does not dislike, is a reason."""
        sources = [x for x in reversed(chat.named) if x not in chat.disliked and x not in chat.withdrawn][
            :_MOST_SOURCES
        ]
        partners = self._model.co_mentions(list(filter(self._catalogue.is_item, sources)), items)
        names, relations, found = self._catalogue.names, self._catalogue.graph.relations, []
        for item in items:
            reason, met = self._tie(item, sources, partners.get(item), chat), list(self._limits_met(item, chat))
            reason = reason or (None if met else self._on_its_own(item, chat))
            # That it is a comedy does not tell it from the others in a list of comedies.
            is_plain = reason and len(reason.path) == 1 and not met and ";" not in reason.because
            own = self._merits(item, chat, {edge[1] for edge in reason.path}) if reason and is_plain else []
            because = "; ".join([reason.because, *met, *own] if reason else met)
            if choice.tests and (unknown := choice.unknown(item)):
                because += f", but it has no {' or '.join(map(self.facts.label, unknown))} listed"
            path = (
                [{"head": names[x], "relation": relations[y], "tail": names[z]} for x, y, z in reason.path]
                if reason
                else []
            )
            found.append({"because": because, "path": path})
        return found

    def _tie(self, item: int, sources: list[int], partner: int | None, chat: ChatState) -> Reason | None:
        """What joins the item to the chat."""
        if item in chat.mentioned:
            return Reason("asked for by name" if item in chat.request.asked else "mentioned in the chat")
        vagueness, source, via = min(self._links(item, sources, chat), default=(0, 0, None))
        link = None if via is None else self._by_path(item, sources[source], via, chat)
        if link and vagueness > _SPECIFIC and partner is not None:
            link = None
        if chat.request.newest.words and self._tokenizer.request_share(chat) and not (link and len(link.path) > 1):
            link = self._by_words(item, link, chat)
        return link or (None if partner is None else Reason(self._together.format(self.facts.name(partner))))

    def _by_words(self, node: int, link: Reason | None, chat: ChatState) -> Reason | None:
        """For a chat that describes what it wants, the words that an item has come before a vaguer reason."""
        wanted, around = chat.request.newest.words, self.facts.edges(node)
        if not link and (meant := next((word.entity for word in wanted if word.entity in around), None)):
            return Reason(f"{self.facts.fact(node, meant)}, to suit the request", [around[meant]])
        item, terms = self._catalogue[node], self._indexes.terms
        own = terms.of(item.description, self._catalogue.is_shop) | terms.of(item.title)
        words = {x.terms[0]: x.typed for x in (*chat.request.earlier.words, *wanted) if x.typed and own.get(x.terms[0])}
        named = terms.of(self._catalogue.names[link.path[0][2]]) if link else {}
        # In a shop, that its title says "wardrobe" tells more than that it is listed under wardrobes.
        is_titled = self._catalogue.is_shop and chat.thing and not terms.of(item.title).keys().isdisjoint(words)
        if not words or (words.keys() <= named.keys() and not is_titled):
            return link
        matches = "matches " + ", ".join(f'"{phrase}"' for phrase in self._phrases(item.title, words)[:_MOST_WORDS])
        return (
            Reason(f"{link.because}; {matches}", link.path)
            if link and named.keys().isdisjoint(words)
            else Reason(matches)
        )

    def _phrases(self, title: str, words: Mapping[str, str]) -> list[str]:
        """The typed `words`, by their terms. Those that follow each other in a title are one phrase."""
        passage, stem, phrases = Passage(title), self._indexes.terms.stem, dict[str, str]()
        for is_wanted, run in groupby(range(len(passage.tokens)), lambda place: stem(passage.tokens[place]) in words):
            if is_wanted and (places := list(run))[1:]:
                phrase = title[passage.start(places[0]) : passage.end(places[-1])].lower()
                phrases |= {stem(passage.tokens[place]): phrase for place in places}
        return list(dict.fromkeys((dict(words) | phrases).values()))

    def _links(self, item: int, sources: list[int], chat: ChatState) -> Iterator[tuple[float, int, int]]:
        """Each path's vagueness, its source's age and the node next to the item. A date in common is no path."""
        around, relations, graph = (
            self.facts.edges(item) if sources else {},
            self.facts.relations,
            self._catalogue.graph,
        )
        newest_item = next((age for age, node in enumerate(sources) if self._catalogue.is_item(node)), len(sources))
        for age, source in enumerate(sources):
            if source in around:
                # What the chat names is a better reason than a link of its size, until the user names an item.
                size = 0 if self._catalogue.is_item(source) else len(graph.neighbours(source))
                yield size / 10 if age < newest_item else size + 1, age, source
            elif self._catalogue.is_item(source):
                beside = self.facts.edges(source)
                for via in (around.keys() & beside.keys()) - chat.disliked:
                    size, names = len(graph.neighbours(via)), (relations[x[via][1]] for x in (around, beside))
                    vagueness = size * (1 if all(name in WORDING for name in names) else _OBSCURITY)
                    is_telling = size <= max(2, _HUB_SHARE * len(self._catalogue)) and not self._is_date(via)
                    if is_telling and vagueness <= max(_VAGUEST, size):
                        yield vagueness, age, via

    def _is_date(self, node: int) -> bool:
        return self._catalogue.names[node].removesuffix("s").isdigit() and not self._catalogue.is_item(node)

    def _by_path(self, item: int, source: int, via: int, chat: ChatState) -> Reason:
        facts, around = self.facts, self.facts.edges(item)
        if via == source and self._catalogue.is_item(source):
            return Reason(f"{facts.fact(item, via)}, which you named", [around[via]])
        # The other values that the same relation shares are part of the reason.
        shared = chat.liked if via == source else facts.edges(source).keys() - chat.disliked
        others = [x for x, edge in around.items() if x != via and x in shared and edge[:2] == around[via][:2]]
        fact = facts.fact(item, via, *others[:1])
        if via == source:
            return Reason(f"{fact}, {'as you asked' if via in chat.liked else 'which you mentioned'}", [around[via]])
        first, edge = facts.edges(source)[via], around[via]
        is_same = (first[1], first[0] == via) == (edge[1], edge[0] == via)
        role = facts.relations[first[1]].replace("starring", "star")
        link = "like" if is_same else f"the {role} of" if first[0] == source else "a link to"
        return Reason(f"{fact}, {link} {facts.name(source)}", [first, edge])

    def _limits_met(self, item: int, chat: ChatState) -> Iterator[str]:
        """The item's own values in the newest columns that the chat limits or sorts by."""
        facts, said = self.facts, set[str]()
        for column, operator, value, *_ in reversed(chat.limits):
            if len(said) == _MOST_LIMITS or column == THING or operator in ("has", "lacks") or column in said:
                continue
            if (own := facts.value(item, column)) is None:
                continue
            said.add(column)
            if operator == "is":
                yield f"{facts.label(column)}: {own}"
                continue
            is_year = self._facets.measures[column].is_year
            start = (
                f"costs {own}"
                if column == self._facets.price
                else f"from {own}"
                if is_year
                else f"{facts.label(column)} {own}"
            )
            bound = operator in BOUNDS and facts.amount(value, column)
            sides = ("before", "after") if is_year else ("under", "over")
            yield (
                f"{start}, {sides[operator[0] == '>']} {bound}"
                if bound and bound != own and " to " not in own
                else start
            )

    def _on_its_own(self, item: int, chat: ChatState) -> Reason:
        """With no tie to the chat, what speaks for the item itself. That it is popular is the last resort."""
        facts, known = self.facts, self._known(item, chat)
        kinds = [node for node, relation in known.items() if KINDS.search(facts.relations[relation])]
        parts = [facts.fact(item, *[x for x in kinds if known[x] == known[kinds[0]]][:2])] if kinds else []
        parts += self._merits(item, chat, ())
        if chat.request.newest.words and self._tokenizer.request_share(chat) and self._model.sentences:
            return Reason("; ".join(["close in meaning to what you asked for", *parts[:1]]))
        return Reason(
            "; ".join(parts) or ("a popular choice" if self._is_popular(item) else "predicted from the whole chat")
        )

    def _known(self, item: int, chat: ChatState) -> dict[int, int]:
        """The entities by which people know an item, the best known first, each with its relation."""
        edges = ((node, edge) for node, edge in self.facts.edges(item).items() if edge[0] == item)
        worded = {node: edge[1] for node, edge in edges if self.facts.relations[edge[1]] in WORDING}
        is_item = self._catalogue.is_item
        return {
            x: relation for x, relation in worded.items() if not (x in chat.disliked or is_item(x) or self._is_date(x))
        }

    def _merits(self, item: int, chat: ChatState, said: Collection[int]) -> list[str]:
        """Who made it, unless that relation has been `said`, and a good rating."""
        makers = (
            x
            for x, relation in self._known(item, chat).items()
            if relation not in said and MAKER.search(self.facts.relations[relation])
        )
        return [*(self.facts.fact(item, node) for node in islice(makers, 1)), *self._rating(item)]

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
