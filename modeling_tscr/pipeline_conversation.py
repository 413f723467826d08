"""The pipeline's `reply`: it reads a chat once, decides what kind of message is called for, and has it written."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .parsing_messages import ANSWER, NO_MATCH, NOT_UNDERSTOOD, OK, Chat, Message
from .parsing_talk import Act, Question
from .pipeline_answers import Answerer
from .pipeline_clarifying import best_question, is_vague
from .pipeline_edition import Edition
from .pipeline_relevance import Judge, Relevance
from .pipeline_replies import Writer
from .pipeline_results import Scored, best_items, results
from .pipeline_understanding import understood
from .pipeline_variety import POOL, varied

# An item with less than this share of the best one's probability needs a word of the request to be listed.
_LEAST_SHARE = 0.02


class Turn:
    """The making of one reply. `filters` are the arguments of the pipeline's `preprocess`."""

    def __init__(self, pipeline: Any, edition: Edition, chat: Chat, filters: dict[str, Any]) -> None:
        self._pipeline, self._edition, self._filters = pipeline, edition, filters
        spoken = [index for index, message in enumerate(chat) if message.role != "system"]
        if chat[spoken[-1]].role != "user":
            raise ValueError("The chat ends with the assistant's message. Add the user's next one, and ask again.")
        self._chat, self._index = chat[: spoken[-1] + 1], spoken[-1]
        self._answers = len(spoken) > 1 and chat[spoken[-2]].content.endswith("?")
        self._read(OK)

    def _read(self, status: str) -> None:
        """Read the chat as it will be read next time, when a reply with that status follows the user's message."""
        chat = [*self._chat, Message("assistant", "", (), status)]
        (self._state,), (self._choice,), self._inputs = self._pipeline.preprocess(
            [chat], self._edition, **self._filters
        )
        self._understood = understood(chat, self._state, self._choice, self._edition)
        self._writer = Writer(self._edition, self._state, self._understood, self._index)

    def reply(self, top_k: int) -> dict[str, Any]:
        state, edition, talk = self._state, self._edition, self._state.talk
        assert talk
        if talk.question:
            return self._answer(talk.question, talk.act)
        if not talk.lists:
            status = NOT_UNDERSTOOD if talk.act in (Act.SERVICE, Act.MISCOUNT) else ANSWER
            return self._message(status, self._writer.aside(talk.act))
        is_bare = not self._chat[-1].content.strip()
        lacking = Relevance() if is_bare else Judge(self._index, state, edition).relevance(self._answers)
        if not lacking.is_understood:
            self._read(NOT_UNDERSTOOD)
            return self._message(NOT_UNDERSTOOD, self._writer.not_understood(lacking))
        if not self._choice.allowed.any():
            return self._message(NO_MATCH, self._writer.no_match(self._choice, lacking))
        return self._list(top_k, lacking)

    def _answer(self, question: Question, act: Act) -> dict[str, Any]:
        """Of an item that is sold out, removed or kept back by the caller, it says only that it is not available."""
        allowed, answerer = self._choice.allowed, Answerer(self._edition, self._state)
        facts, nodes = self._edition.explainer.facts, tuple(node for node in question.nodes if allowed[node])
        notes = [f"{facts.name(node)} is not available." for node in question.nodes if not allowed[node]]
        if not nodes:
            return self._message(ANSWER, "\n".join(notes))
        text, about = (
            (answerer.choice(nodes), nodes) if act == Act.CHOICE else answerer.answer(question._replace(nodes=nodes))
        )
        scored = self._scored()._replace(by_product=False)
        (scores,) = best_items(scored, len(nodes))
        found = results({node: scores[node] for node in about}, scored, 0, explain=True)
        return self._message(ANSWER, "\n".join([text, *notes]), found)

    def _list(self, top_k: int, lacking: Relevance) -> dict[str, Any]:
        state, edition, scored = self._state, self._edition, self._scored()
        (scores,) = best_items(scored, POOL + top_k)
        scores = self._fitting(scores)
        chosen = {node: scores[node] for node in varied(scores, self._choice.tiers, state, top_k)}
        found = results(chosen, scored, 0, explain=True)
        # Whoever passes over one question wants no other.
        may_ask = is_vague(state) and not (self._answers and not state.messages[self._index])
        question = best_question(scores, state, edition, top_k) if may_ask else ""
        return self._message(OK, self._writer.offer(found, lacking, top_k, question), found)

    def _fitting(self, scores: dict[int, float]) -> dict[int, float]:
        """Some ranked items without those that would only fill the list up.

        Those have a word that the user refuses. In a shop, they also include the unlikely ones that have none of the
        words which the best one has.
        """
        sunk, request, catalogue = self._choice.sunk, self._state.request, self._edition.tokenizer.catalogue
        scores = {node: score for node, score in scores.items() if sunk is None or not sunk[node]} or scores
        if not (catalogue.is_shop and request.newest.words) or request.is_by_example or self._state.limits:
            return scores
        best, matcher, index = next(iter(scores)), self._edition.model.matcher, self._edition.tokenizer.term_index
        terms = [index[x.terms[0]] for x in (*request.newest.words, *request.earlier.words) if x.terms[0] in index]
        nodes = np.fromiter(scores, np.int64)
        having = set(nodes[np.isin(nodes, np.concatenate([nodes[:0], *map(matcher.holders, terms)]))].tolist())
        least = _LEAST_SHARE * scores[best] if best in having else 0
        return {node: score for node, score in scores.items() if node in having or score >= least}

    def _scored(self) -> Scored:
        logits = self._pipeline.forward(self._inputs, edition=self._edition)
        return Scored(logits, self._inputs["allowed"], [self._state], [self._choice], self._edition, by_product=True)

    def _message(self, status: str, content: str, found: Sequence[dict[str, Any]] = ()) -> dict[str, Any]:
        return {
            "role": "assistant",
            "content": content,
            "items": [item["id"] for item in found],
            "recommendations": list(found),
            "understood": self._understood,
            "status": status,
        }
