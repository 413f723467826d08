"""One turn of a live chat, for the terminal and the web page."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from modeling_tscr import Mention, RecommendationPipeline


@dataclass(frozen=True)
class Conversation:
    """What the user has said, and the ids already shown. Those say nothing of taste.

    They are not shown again until the `limits` change, since "the cheapest of them" may well be one of them.
    """

    said: tuple[str, ...] = ()
    shown: tuple[str, ...] = ()
    limits: tuple[str, ...] = ()


class Reply(NamedTuple):
    conversation: Conversation
    mentions: list[Mention]
    understood: dict[str, Any]
    recommendations: list[Any]


def reply(recommend: RecommendationPipeline, conversation: Conversation, text: str, top_k: int) -> Reply:
    """The conversation after `text`, the names in that text, all that is understood so far, and recommendations."""
    said = (*conversation.said, text)
    chat = [{"role": "user", "content": content} for content in said]
    understood = recommend.understand(chat)
    limits = tuple(x["description"] for x in (*understood["limits"], *understood["order"]) if x["operator"] != "lacks")
    before = conversation.shown if limits == conversation.limits else ()
    found: list[Any] = recommend(chat, top_k=top_k, exclude=before)
    mentions = [mention for mention in recommend.tokenizer.mentions(chat) if mention.message == len(said) - 1]
    names = recommend.tokenizer.reader.linker.names
    shown = (names.catalogue[node].id for node in names.variants(names.catalogue.nodes_of(x["id"] for x in found)))
    return Reply(Conversation(said, (*before, *shown), limits), mentions, understood, found)
