"""What callers may pass as a chat, checked and brought to one form."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

from .catalogue_rows import table_rows

ROLES = ("user", "assistant")
IGNORED_ROLES = ("system", "developer", "tool", "function")
MAX_CHARACTERS = 1_000_000
OK, ANSWER, NO_MATCH, NOT_UNDERSTOOD = STATUSES = "ok", "answer", "no_match", "not_understood"


class Message(NamedTuple):
    """One turn.

    Attributes:
        items: Where it is not None, it is the whole truth about the items that the message mentions.
        status: One of `STATUSES`, for a message that `reply` wrote.
        drop: The keys of the limits, likes and dislikes that the user removes.
    """

    role: str
    content: str
    items: tuple[str, ...] | None = None
    status: str = ""
    drop: tuple[str, ...] = ()

    @property
    def is_step(self) -> bool:
        """Whether it only lists what the user chose, as in a history of orders."""
        return self.role == "user" and not self.content and bool(self.items)


Chat = Sequence[Message]


def read_chats(inputs: Any) -> tuple[list[Chat], bool]:
    """Read a string, a conversation, or a collection of either. Also says whether it was such a collection.

    The collection may be a `Dataset`, a batch of one, or a DataFrame that has a column named `messages` or `text`.
    """
    inputs = _chat_column(inputs)
    inputs = list(inputs) if _is_collection(inputs) else inputs
    if isinstance(inputs, list) and inputs and not isinstance(inputs[0], Mapping | Message):
        return [read_chat(chat) for chat in inputs], True
    return [read_chat(inputs)], False


def read_chat(chat: Any) -> Chat:
    """Read one string or conversation. An ignored message keeps its place, as an empty `system` message."""
    if isinstance(chat, str):
        chat = [Message("user", chat)]
    if not _is_collection(chat):
        raise ValueError(f"A chat is a string or a list of messages, not {type(chat).__name__}.")
    chat = list(chat)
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
    listed = list(ids) if _is_collection(ids) else [None]
    if not all(isinstance(id_, str | Integral) and not isinstance(id_, bool) for id_ in listed):
        raise ValueError(f"`{name}` must be a list of item ids, not {ids!r:.80}.")
    return tuple(map(str, listed))


def _is_collection(value: Any) -> bool:
    """A PyTorch dataset, such as a `KeyDataset`, can be looped over although it is no `Iterable`."""
    return (isinstance(value, Iterable) or hasattr(value, "__len__")) and not isinstance(value, str | bytes | Mapping)


def _chat_column(table: Any) -> Any:
    columns = table if hasattr(table, "keys") else getattr(table, "column_names", None) or ()
    if name := next((name for name in ("messages", "text") if name in columns), None):
        return table[name]
    # A loop over a DataFrame gives the names of its columns, and not its rows.
    return table_rows(table) if hasattr(table, "iterrows") else table


def _read_message(message: Any) -> Message:
    if not isinstance(message, Mapping) or "role" not in message or not {"content", "tool_calls"} & message.keys():
        raise ValueError(f"A message is a dict with 'role' and 'content', not {message!r:.80}.")
    role, content, items = message["role"], message.get("content"), message.get("items")
    if role not in (*ROLES, *IGNORED_ROLES):
        raise ValueError(f"Unknown role {role!r:.40}. Use 'user', 'assistant', 'system' or 'tool'.")
    # An assistant's message that only calls a tool has no content.
    keys, status = message.get("drop") if role == "user" else None, message.get("status")
    if role in IGNORED_ROLES or (content is None and items is None and keys is None):
        return Message("system", "")
    listed: list[Any] = [] if keys is None else list(keys) if _is_collection(keys) else [None]
    if not all(isinstance(key, str) for key in listed):
        raise ValueError(f"`drop` must be a list of the keys that `understood` gives, not {keys!r:.80}.")
    # Other programs give their messages a status too, such as "completed".
    status = (
        status if role == "assistant" and isinstance(status, str) and status in STATUSES and items is not None else ""
    )
    return Message(
        role, read_content(content), None if items is None else read_ids(items, "items"), status, tuple(listed)
    )


def read_content(content: Any) -> str:
    """A string, or a list of text parts, which are joined by spaces."""
    if content is None or isinstance(content, str):
        return content or ""
    if not _is_collection(content):
        raise ValueError(f"A message's content must be a string or a list of text parts, not {type(content).__name__}.")
    texts = []
    for part in content:
        text = part.get("text") if isinstance(part, Mapping) else part
        if not isinstance(text, str):
            raise ValueError(f"Only text is understood, as {{'type': 'text', 'text': ...}}, not {part!r:.80}.")
        texts.append(text)
    return " ".join(texts)
