"""Says back to the user what is being looked for."""

from collections.abc import Sequence
from typing import Any

from .parsing_state import ChatState
from .parsing_words import phrase_of
from .pipeline_edition import Edition
from .pipeline_facts import listed, quoted

_MOST = 6


class Wishes:
    """All that stands in a chat. `understood` is its state as plain data, and `lacking` has what matched nothing."""

    def __init__(self, edition: Edition, state: ChatState, understood: dict[str, Any], lacking: Sequence[str]) -> None:
        self._state, self._understood, self._lacking = state, understood, lacking
        self._name, indexes = edition.explainer.facts.name, edition.tokenizer.reader.indexes
        self._stem = indexes.terms.stem if indexes.lexicon.requests else str

    def sentence(self) -> str:
        """Each wish is said once: as a limit, or else in the user's words, or else by its name. There may be none."""
        state, understood, is_item = self._state, self._understood, self._state.names.catalogue.is_item
        liked = [node for node in state.named if node in state.liked and node not in state.request.asked]
        disliked = [node for node in state.named if node in state.disliked]
        limits = [x["description"] for x in (*understood["limits"], *understood["order"]) if x["operator"] != "kind"]
        meant = [word.entity for word in (*state.request.earlier.words, *state.request.newest.words) if word.entity]
        names = self._beyond([self._name(node) for node in dict.fromkeys(liked + meant) if not is_item(node)], limits)
        phrases = self._beyond(self._phrases(), [*limits, *names, *self._lacking])
        parts = [*map(quoted, phrases), *self._beyond(names, phrases), *limits[-_MOST:]]
        if unwanted := self._beyond(understood["unwanted"], [*limits, *map(self._name, disliked)]):
            parts.append(f"not {quoted(', '.join(unwanted))}")
        for label, nodes, joiner in (("like", liked, "and"), ("unlike", disliked, "or")):
            if titles := [self._name(node) for node in nodes if is_item(node)]:
                parts.append(f"{label} {listed(titles[-_MOST:], joiner)}")
        return f"Looking for: {'; '.join(parts)}." if parts else ""

    def _phrases(self) -> list[str]:
        """The stretches of the user's messages in which words that describe the wish follow each other."""
        state, found = self._state, dict[str, str]()
        wanted = {word.folded for word in (*state.request.newest.words, *state.request.earlier.words)}
        for index in [x for x in range(state.topic, len(state.passages)) if x not in state.unheard][-_MOST:]:
            passage = state.passages[index].without(state.spent.get(index, ()))
            for places in passage.runs(wanted.__contains__):
                phrase = passage.text[passage.start(places[0]) : passage.end(places[-1])]
                found[phrase.casefold()] = phrase
        return list(found.values())

    def _beyond(self, texts: Sequence[str], others: Sequence[str]) -> list[str]:
        """The last few of some texts that have a word which the `others` lack."""
        known = self._stems(" ".join(others))
        return [text for text in texts if not self._stems(text) <= known][-_MOST:]

    def _stems(self, text: str) -> set[str]:
        return set(map(self._stem, phrase_of(text).split()))
