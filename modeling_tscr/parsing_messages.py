"""What callers may pass as a chat, checked and brought to one form."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

ROLES = ("user", "assistant")
MAX_CHARACTERS = 1_000_000


class Message(NamedTuple):
    """One turn. Where `items` is not None, it is the whole truth about the items that the message mentions."""

    role: str
    content: str
    items: tuple[str, ...] | None = None


Chat = Sequence[Message]


def read_chats(inputs: Any) -> tuple[list[Chat], bool]:
    """Read a string, a conversation, or a list of either. Also says whether it was such a list."""
    if isinstance(inputs, list | tuple) and inputs and not isinstance(inputs[0], Mapping | Message):
        return [read_chat(chat) for chat in inputs], True
    return [read_chat(inputs)], False


def read_chat(chat: Any) -> Chat:
    """Read one string or conversation. `system` messages keep their place, and lose their content."""
    if isinstance(chat, str):
        chat = [Message("user", chat)]
    if not isinstance(chat, list | tuple):
        raise ValueError(f"A chat is a string or a list of messages, not {type(chat).__name__}.")
    if len(chat) > MAX_CHARACTERS:
        raise ValueError(f"The chat has {len(chat):,} messages; the limit is {MAX_CHARACTERS:,}. Pass its newest part.")
    messages = [message if isinstance(message, Message) else _read_message(message) for message in chat]
    if not any(message.content.strip() or message.items for message in messages):
        raise ValueError("The chat is empty. Pass some text, or a list of {'role': ..., 'content': ...} messages.")
    size = sum(len(message.content) + 1 for message in messages) - 1
    if size > MAX_CHARACTERS:
        raise ValueError(f"The chat has {size:,} characters; the limit is {MAX_CHARACTERS:,}. Pass its newest part.")
    return messages


def read_ids(ids: Any, name: str) -> tuple[str, ...]:
    """Read a collection of item ids, which may be given as whole numbers."""
    if not isinstance(ids, list | tuple | set | frozenset) or not all(
        isinstance(id_, str | int) and not isinstance(id_, bool) for id_ in ids
    ):
        raise ValueError(f"`{name}` must be a list of item ids, not {ids!r:.80}.")
    return tuple(map(str, ids))


def _read_message(message: Any) -> Message:
    if not isinstance(message, Mapping) or "role" not in message or "content" not in message:
        raise ValueError(f"A message is a dict with 'role' and 'content', not {message!r:.80}.")
    role, content, items = message["role"], message["content"], message.get("items")
    if role == "system":
        return Message(role, "")
    if role not in ROLES:
        raise ValueError(f"Unknown role {role!r:.40}. Use 'user', 'assistant' or 'system'.")
    return Message(role, read_content(content), None if items is None else read_ids(items, "items"))


def read_content(content: Any) -> str:
    """A string, or a list of text parts, which are joined by spaces."""
    if isinstance(content, str):
        return content
    if not isinstance(content, list | tuple):
        raise ValueError(f"A message's content must be a string or a list of text parts, not {type(content).__name__}.")
    texts = []
    for part in content:
        text = part.get("text") if isinstance(part, Mapping) else part
        if not isinstance(text, str):
            raise ValueError(f"Only text is understood, as {{'type': 'text', 'text': ...}}, not {part!r:.80}.")
        texts.append(text)
    return " ".join(texts)
