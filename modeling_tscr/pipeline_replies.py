"""Writes the assistant's next message. Every name and number in it comes from the catalogue or from the user."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .parsing_limits import BOUNDS, LOWER_BOUNDS, THING, Limit
from .parsing_state import ChatState
from .parsing_talk import Act
from .parsing_words import phrase_of
from .pipeline_edition import Edition
from .pipeline_facts import listed, shortened
from .pipeline_limits import Choice
from .pipeline_overview import overview
from .pipeline_relevance import Relevance
from .pipeline_understanding import description

_MOST_LISTED = 6
_MOST_QUOTED = 60
_ABOUT_LISTS = 'Once I have shown a list, you can ask about an item, or say "more like the second one".'


class Writer:
    """The wording of one reply. `understood` is the chat's state as plain data, and `index` the user's message."""

    def __init__(self, edition: Edition, state: ChatState, understood: dict[str, Any], index: int) -> None:
        self._edition, self._state, self._understood, self._index = edition, state, understood, index
        self._facts = edition.explainer.facts

    def aside(self, act: Act) -> str:
        """For talk that asks for no item."""
        count = len(self._state.view.shown)
        return {
            Act.THANKS: "Happy to help. Ask again whenever you like.",
            Act.GREETING: f"Hello. {self._hint()}",
            Act.HELP: f"{self._hint()} {_ABOUT_LISTS}",
            Act.SERVICE: f"Sorry, I cannot help with that, since I know only the catalogue. {self._hint()}",
            Act.MISCOUNT: f"The last list has only {count} item{'s' * (count != 1)}, so I cannot tell which you mean.",
        }[act]

    def not_understood(self, relevance: Relevance) -> str:
        lacks = self._lacks(relevance)
        return " ".join([*(lacks or ["Sorry, I did not understand that."]), self._hint()])

    def offer(self, found: Sequence[dict[str, Any]], relevance: Relevance, top_k: int, question: str) -> str:
        """What was understood and what was not, the list, and perhaps a question."""
        is_more, count = bool(self._state.talk and self._state.talk.act == Act.MORE), len(found)
        if count < top_k:
            lead = f"{'This is' if count == 1 else 'These are'} all {'that is left' if is_more else 'that I have'}."
        else:
            lead = f"Here {'is one' if count == 1 else 'are some'} {'more' if is_more else 'idea' + 's' * (count > 1)}."
        opening = [*self._wishes(relevance), *self._lacks(relevance), *self._unavailable(), *self._caveats(), lead]
        lines = (f"{place}. {self._entry(item)}" for place, item in enumerate(found, 1))
        return "\n\n".join(filter(None, [" ".join(opening), "\n".join(lines), question]))

    def _entry(self, item: dict[str, Any]) -> str:
        node, column = self._state.names.catalogue.node_of[item["id"]], self._edition.tokenizer.reader.facets.price
        price = self._facts.value(node, column) if column else None
        if not column or not price or f" {price}" in item["because"]:
            return f"{self._facts.name(node)}: {item['because']}"
        label = "" if self._edition.tokenizer.reader.facets.measures[column].unit else f"{self._facts.label(column)} "
        return f"{self._facts.name(node)} ({label}{price}): {item['because']}"

    def no_match(self, choice: Choice, relevance: Relevance) -> str:
        """Which limit to loosen, and how far."""
        is_more = bool(self._state.talk and self._state.talk.act == Act.MORE and self._state.shown)
        said = f"Nothing {'else ' * is_more}{'fits' if choice.tests else 'is left to recommend'}."
        blocking = [self._loosened(limit, choice) for limit in choice.blocking if limit.column != THING][:_MOST_LISTED]
        advice = [f"Try loosening {'one of these limits' if blocking[1:] else 'this limit'}: {'; '.join(blocking)}."]
        if self._state.talk and self._state.talk.bounds and blocking:
            advice.append("Until then, I go on from the last list.")
        rest = advice if blocking else ["Try asking for something else."]
        return " ".join(
            [*self._wishes(relevance), *self._lacks(relevance), *self._unavailable(), said, *rest, *self._caveats()]
        )

    def _loosened(self, limit: Limit, choice: Choice) -> str:
        said = description(limit, self._edition)
        if limit.operator not in BOUNDS or choice.near is None:
            return said
        measure = self._edition.tokenizer.reader.facets.measures[limit.column]
        others = choice.near & next(test.fails for test in choice.tests if test.limit == limit)
        is_lower = limit.operator in LOWER_BOUNDS
        if not len(values := (measure.highs if is_lower else measure.lows)[others]):
            return said
        nearest = self._facts.amount(float(np.max(values) if is_lower else np.min(values)), limit.column)
        return f"{said} (the nearest that meets the rest has {nearest})"

    def _wishes(self, relevance: Relevance) -> list[str]:
        """A sentence with all that stands, if anything does."""
        state, understood, name, is_item = (
            self._state,
            self._understood,
            self._facts.name,
            self._state.names.catalogue.is_item,
        )
        liked = [node for node in state.named if node in state.liked and node not in state.request.asked]
        limits = [x["description"] for x in (*understood["limits"], *understood["order"]) if x["operator"] != "kind"]
        limited = self._stems(" ".join(limits))
        names = [name(node) for node in liked if not is_item(node) and not self._stems(name(node)) <= limited]
        others = limited | self._stems(" ".join([*names, *relevance.names, *relevance.words]))
        phrases = [phrase for phrase in self._phrases() if not self._stems(phrase) <= others]
        names = [x for x in names if not self._stems(x) <= self._stems(" ".join(phrases))]
        parts = [*map(_quoted, phrases[-_MOST_LISTED:]), *names[-_MOST_LISTED:], *limits[-_MOST_LISTED:]]
        parts += [f"not {_quoted(', '.join(understood['unwanted']))}"] * bool(understood["unwanted"])
        for label, nodes in (("like", liked), ("unlike", [x for x in state.named if x in state.disliked])):
            if titles := [name(node) for node in nodes if is_item(node)][-_MOST_LISTED:]:
                parts.append(f"{label} {listed(titles, 'and' if label == 'like' else 'or')}")
        return [f"Looking for: {'; '.join(parts)}."] * bool(parts)

    def _phrases(self) -> list[str]:
        """The stretches of the user's messages in which words that describe the wish follow each other."""
        state, found = self._state, dict[str, str]()
        wanted = {word.folded for word in (*state.request.newest.words, *state.request.earlier.words)}
        heard = (x for x in range(state.topic, len(state.passages)) if x not in state.unheard)
        for index in list(heard)[-_MOST_LISTED:]:
            passage = state.passages[index].without(state.spent.get(index, ()))
            for places in passage.runs(wanted.__contains__):
                phrase = passage.text[passage.start(places[0]) : passage.end(places[-1])]
                found[phrase.casefold()] = phrase
        return list(found.values())

    def _stems(self, text: str) -> set[str]:
        indexes = self._edition.tokenizer.reader.indexes
        return set(map(indexes.terms.stem if indexes.lexicon.requests else str, phrase_of(text).split()))

    def _lacks(self, relevance: Relevance) -> list[str]:
        names, words = ([*map(_quoted, some[:_MOST_LISTED])] for some in (relevance.names, relevance.words))
        said = [f"I do not have {listed(names, 'or')} in the catalogue."] * bool(names)
        return said + [f"I found nothing in the catalogue for {listed(words, 'or')}."] * bool(words)

    def _unavailable(self) -> list[str]:
        in_stock = self._state.names.catalogue.in_stock
        asked = [x for x in self._state.request.asked if self._state.mentioned[x] == self._index]
        gone = [self._facts.name(x) for x in asked if not in_stock[self._state.names.variants([x])].any()]
        return [f"{listed(gone)} {'are' if gone[1:] else 'is'} not available."] * bool(gone)

    def _caveats(self) -> list[str]:
        unread = [_quoted(x["text"]) for x in self._understood["unread"] if x["message"] == self._index][:_MOST_LISTED]
        untold = [*map(_quoted, self._understood["untold"][:_MOST_LISTED])]
        said = [f"I could not apply {listed(unread, 'or')}."] * bool(unread)
        return said + [f"The catalogue does not tell me which items are {listed(untold, 'or')}."] * bool(untold)

    def _hint(self) -> str:
        about = overview(self._edition)
        examples = listed([f'"{example}"' for example in about["examples"][:2]], "or")
        return f"I can help you find {about['subject']}." + f" Try {examples}." * bool(examples)


def _quoted(text: str) -> str:
    return f'"{shortened(text, _MOST_QUOTED)}"'
