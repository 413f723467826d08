"""Writes the assistant's next message. Every name and number in it comes from the catalogue or from the user."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .parsing_limits import BOUNDS, LOWER_BOUNDS, THING, Limit
from .parsing_line import overlaps
from .parsing_state import ChatState
from .parsing_talk import Act
from .pipeline_edition import Edition
from .pipeline_facts import listed, quoted
from .pipeline_limits import Choice
from .pipeline_overview import overview
from .pipeline_relevance import Relevance
from .pipeline_understanding import description
from .pipeline_wishes import Wishes

_MOST_LISTED = 6
_ABOUT_LISTS = 'Once I have shown a list, you can ask about an item, or say "more like the second one".'


class Writer:
    """The wording of one reply. `understood` is the chat's state as plain data, and `index` the user's message."""

    def __init__(self, edition: Edition, state: ChatState, understood: dict[str, Any], index: int) -> None:
        self._edition, self._state, self._understood, self._index = edition, state, understood, index
        self._facts, self._facets = edition.explainer.facts, edition.tokenizer.reader.facets
        self._is_more = bool(state.talk and state.talk.act == Act.MORE)

    def aside(self, act: Act) -> str:
        """For talk that asks for no item."""
        count = len(self._state.view.shown)
        match act:
            case Act.THANKS:
                return "Happy to help. Ask again whenever you like."
            case Act.MISCOUNT if not count:
                return f"I have not shown you a list yet. {self._hint()}"
            case Act.MISCOUNT:
                return f"The last list has only {count} item{'s' * (count != 1)}, so I cannot tell which you mean."
            case Act.SERVICE:
                return f"Sorry, I cannot help with that, since I know only the catalogue. {self._hint()}"
        return f"Hello. {self._hint()}" if act == Act.GREETING else f"{self._hint()} {_ABOUT_LISTS}"

    def not_understood(self, relevance: Relevance) -> str:
        said = [*(self._lacks(relevance) or ["Sorry, I did not understand that."]), self._hint()]
        if self._state.view.shown and (labels := [*map(self._facts.label, self._facets.measures)][:_MOST_LISTED]):
            said.append(f"I can also go on from the last list, with a higher or lower {listed(labels, 'or')}.")
        return " ".join(said)

    def offer(self, found: Sequence[dict[str, Any]], relevance: Relevance, top_k: int, question: str) -> str:
        """What was understood and what was not, the list, and perhaps a question."""
        if len(found) < top_k:
            lead = "This is all that is left." if self._is_more else "This is all that I found."
        elif top_k == 1:
            lead = "Here is one more." if self._is_more else "Here is one idea."
        else:
            lead = "Here are some more." if self._is_more else "Here are some ideas."
        lines = (f"{place}. {self._entry(item)}" for place, item in enumerate(found, 1))
        return "\n\n".join(filter(None, [self._opening(relevance, lead), "\n".join(lines), question]))

    def no_match(self, choice: Choice, relevance: Relevance) -> str:
        """Which limit to loosen, and how far."""
        state, blocking = self._state, [limit for limit in choice.blocking if limit.column != THING][:_MOST_LISTED]
        said = f"Nothing {'else ' * self._is_more}{'fits' if choice.tests else 'is left to recommend'}."
        if not blocking:
            return self._opening(relevance, f"{said} Try asking for something else.")
        compared = {bound.span for bound in state.talk.bounds} if state.talk else set()
        if limit := next((x for x in blocking if x.message == self._index and x.span in compared), None):
            nearest = self._nearest(limit, choice)
            return self._opening(relevance, f"{said} The nearest is {nearest}." if nearest else said)
        parts = [(description(limit, self._edition), self._nearest(limit, choice)) for limit in blocking]
        advice = "; ".join(f"{text} (the nearest is {nearest})" if nearest else text for text, nearest in parts)
        said += f" Try loosening {'one of these limits' if blocking[1:] else 'this limit'}: {advice}."
        return "\n\n".join(filter(None, [self._opening(relevance, said), self._offer_to_drop(blocking[-1])]))

    def _nearest(self, limit: Limit, choice: Choice) -> str:
        """The item that meets all the other limits and comes closest to a bound."""
        if limit.operator not in BOUNDS or choice.near is None:
            return ""
        measure = self._facets.measures[limit.column]
        nodes = np.flatnonzero(choice.near & next(test.fails for test in choice.tests if test.limit == limit))
        if not len(nodes):
            return ""
        values = -measure.highs[nodes] if limit.operator in LOWER_BOUNDS else measure.lows[nodes]
        node = int(nodes[values.argmin()])
        return (
            f"{self._facts.name(node)}, {'from' if measure.is_year else 'at'} {self._facts.value(node, limit.column)}"
        )

    def _offer_to_drop(self, limit: Limit) -> str:
        """It is asked only if a yes would be understood."""
        question = f"Shall I drop the {self._facts.label(limit.column)} limit?"
        thing = self._state.thing
        # The kind of thing that was asked for would outlast its category.
        is_thing = thing and thing.message == limit.message and overlaps(limit.span, [thing.span])
        may_drop = limit.operator != "lacks" and not is_thing
        return question if may_drop and limit.column in self._edition.tokenizer.reader.drops(question) else ""

    def _entry(self, item: dict[str, Any]) -> str:
        node, column = self._state.names.catalogue.node_of[item["id"]], self._facets.price
        price = self._facts.value(node, column) if column else None
        if not column or not price or f" {price}" in item["because"]:
            return f"{self._facts.name(node)}: {item['because']}"
        label = "" if self._facets.measures[column].unit else f"{self._facts.label(column)} "
        return f"{self._facts.name(node)} ({label}{price}): {item['because']}"

    def _opening(self, relevance: Relevance, last: str) -> str:
        """What was understood, what could not be found or applied, and a `last` sentence."""
        state, understood = self._state, self._understood
        wishes = Wishes(self._edition, state, understood, [*relevance.names, *relevance.words]).sentence()
        asked = [node for node in state.request.asked if state.mentioned[node] == self._index]
        gone = [x for x in asked if not state.names.catalogue.in_stock[state.names.variants([x])].any()]
        unread = [part["text"] for part in understood["unread"] if part["message"] == self._index]
        parts = [wishes, *self._lacks(relevance), *(f"{self._facts.name(node)} is not available." for node in gone)]
        parts += [f"I could not apply {_either(unread)}."] * bool(unread)
        parts += [f"I cannot tell which items are {_either(understood['untold'])}."] * bool(understood["untold"])
        return " ".join(filter(None, [*parts, last]))

    @staticmethod
    def _lacks(relevance: Relevance) -> list[str]:
        said = [f"I do not have {_either(relevance.names)} in the catalogue."] * bool(relevance.names)
        return said + [f"I found nothing in the catalogue for {_either(relevance.words)}."] * bool(relevance.words)

    def _hint(self) -> str:
        about = overview(self._edition)
        examples = listed([f'"{example}"' for example in about["examples"][:2]], "or")
        return f"I can help you find {about['subject']}." + f" Try {examples}." * bool(examples)


def _either(texts: Sequence[str]) -> str:
    return listed([*map(quoted, texts[:_MOST_LISTED])], "or")
