"""One turn of a live chat, for the terminal and the web page."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from modeling_tscr import Mention, RecommendationPipeline


@dataclass(frozen=True)
class Conversation:
    """What the user has said, and the ids already shown. Those are not shown again, and say nothing of taste."""

    said: tuple[str, ...] = ()
    shown: tuple[str, ...] = ()


class Reply(NamedTuple):
    conversation: Conversation
    mentions: list[Mention]
    recommendations: list[Any]


def reply(recommend: RecommendationPipeline, conversation: Conversation, text: str, top_k: int) -> Reply:
    """The conversation after `text`, what was understood in that text, and fresh recommendations."""
    said = (*conversation.said, text)
    chat = [{"role": "user", "content": content} for content in said]
    found: list[Any] = recommend(chat, top_k=top_k, exclude=conversation.shown)
    mentions = [mention for mention in recommend.tokenizer.mentions(chat) if mention.message == len(said) - 1]
    names = recommend.tokenizer.reader.linker.names
    shown = (names.catalogue[node].id for node in names.variants(names.catalogue.nodes_of(x["id"] for x in found)))
    return Reply(Conversation(said, (*conversation.shown, *shown)), mentions, found)
