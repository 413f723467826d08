"""Makes dialogues from a chat log that has a record for each dialogue, or a row for each message."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeGuard

from datasets_scripts.corpus import Dialogue
from modeling_tscr.catalogue_cells import cell_text, cell_values
from modeling_tscr.catalogue_rows import column_name
from modeling_tscr.parsing_messages import IGNORED_ROLES, MAX_CHARACTERS, ROLES, read_content
from modeling_tscr.parsing_words import name_key

from .choices import MESSAGE_USES, ColumnChoices, Pairs, read_pairs
from .chronology import Row, oldest_first
from .files import DataError, Origin, Records
from .item_ids import ItemIds
from .tables import Header, columns_in, header_with

logger = logging.getLogger(__name__)

_ROLES = {"user": "user", "seeker": "user", "assistant": "assistant", "recommender": "assistant"}
_ROLES |= dict.fromkeys(IGNORED_ROLES, "system")


def message_header(choices: ColumnChoices) -> Header:
    fits, wanted, *_ = header_with("dialogue_id", "role", "content")
    remedy = "Add one, or name yours, as in --columns dialogue_id=Chat,role=From,content=Text."
    return Header(lambda names: fits([*choices.new_names(MESSAGE_USES, names).values()]), wanted, remedy)


def read_roles(roles: Pairs) -> dict[str, str]:
    """Every role name that a log may use, in lower case, with what it means."""
    given: dict[str, str] = {}
    for name, role in read_pairs(roles):
        if (name or role) and not (name and role in (*ROLES, "system") and given.setdefault(name, role) == role):
            raise ValueError(
                f"The roles {roles!r:.100} are not understood. Give each of your names one of user, assistant or "
                "system, as in customer=user,agent=assistant."
            )
    return _ROLES | given


class LogReader:
    """Checks each message against a catalogue.

    Args:
        unknown: Where given, a listed id that the catalogue lacks is counted here and left out, instead of refused.
    """

    def __init__(self, ids: ItemIds, choices: ColumnChoices, roles: Pairs, unknown: Counter[str] | None) -> None:
        self._ids, self._choices, self._roles, self._unknown = ids, choices, read_roles(roles), unknown

    def read(self, log: Records) -> list[Dialogue]:
        """A log's dialogues, oldest first. Its first record says which of the two layouts it has."""
        rows = [Row(line, _fields(record)) for line, record in log.rows]
        names = self._choices.new_names(MESSAGE_USES, columns_in(rows))
        rows = [Row(line, {names[x]: cell for x, cell in fields.items() if x in names}) for line, fields in rows]
        by_message = bool(rows) and "dialogue_id" in rows[0].fields and "messages" not in rows[0].fields
        ordered = oldest_first(log.source, rows, self._choices, "dialogue_id" if by_message else None)
        groups = list((_group_messages if by_message else _open_dialogues)(log.source, ordered))
        dialogues = [self._dialogue(log.source, line, id_, messages) for line, id_, messages in groups]
        if skipped := sum(len(group[2]) for group in groups) - sum(len(each["messages"]) for each in dialogues):
            logger.info("%s: %s system and tool messages are skipped.", log.source, f"{skipped:,}")
        return dialogues

    def _dialogue(self, source: Origin, line: int, id_: str, rows: Sequence[Row]) -> Dialogue:
        messages = [message for row in rows if (message := self._message(source, *row))]
        if sum(len(message["content"]) for message in messages) > MAX_CHARACTERS:
            raise DataError(source, line, f"the dialogue has over {MAX_CHARACTERS:,} characters. Split it up.")
        return {"id": id_, "messages": messages}

    def _message(self, source: Origin, line: int, fields: Mapping[str, Any]) -> dict[str, Any] | None:
        """A row of the `messages` column, or None for a `system` message and for the call or answer of a tool."""
        name, content, items = cell_text(fields.get("role")), fields.get("content"), fields.get("items")
        role = self._roles.get(name_key(name))
        if role == "system" or (content is None and items is None and fields.get("tool_calls") is not None):
            return None
        if role is None:
            remedy = f"Say whether that is user, assistant or system, as in --roles {name:.40}=user."
            problem = f"has the role {name!r:.40}. {remedy}" if name else "has no role. Give it user or assistant."
            raise DataError(source, line, f"a message {problem}")
        if "content" not in fields:
            raise DataError(source, line, 'a message has no "content". Put its text under that name.')
        try:
            text = _text_of(content)
        except ValueError:
            raise DataError(source, line, 'a message has no text as its "content". Give it a string.') from None
        listed = list(items) if _is_list(items) else _listed_in_cell(items, self._ids)
        ids = None if listed is None else [id_ for each in listed if (id_ := self._item(source, line, each))]
        # Half an emoji, left by an exporter that cut a message short, cannot be stored as UTF-8.
        return {"role": role, "content": text.encode(errors="replace").decode(), "items": ids, "labels": ids}

    def _item(self, source: Origin, line: int, given: Any) -> str | None:
        if found := self._ids.find(given):
            return found
        id_ = cell_text(given)
        alike = self._ids.alike(id_)
        if self._unknown is None:
            remedy = (
                f"Write {alike[0]!r} if that is meant, and save ids as text." if alike else "Add it, or correct the id."
            )
            raise DataError(source, line, f"the item {id_!r:.80} is not in the catalogue. {remedy}")
        self._unknown[id_] += 1
        return None


def _open_dialogues(source: Origin, rows: Sequence[Row]) -> Iterator[tuple[int, str, list[Row]]]:
    earlier: dict[str, Row] = {}
    for number, row in enumerate(rows, start=1):
        line, fields = row
        if not _is_list(fields.get("messages")):
            raise DataError(source, line, 'a dialogue is an object with a list of "messages". Add one.')
        id_ = cell_text(fields.get("id", fields.get("dialogue_id")))
        first = earlier.setdefault(id_, row) if id_ else row
        if first is not row and list(first.fields["messages"]) != list(fields["messages"]):
            problem = (
                f"the id {id_!r:.80} is also on line {first.line}. Join the two, or give each dialogue its own id."
            )
            raise DataError(source, line, problem)
        yield line, id_ or str(number), [Row(line, _fields(message)) for message in fields["messages"]]


def _group_messages(source: Origin, rows: Sequence[Row]) -> Iterator[tuple[int, str, list[Row]]]:
    dialogues: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if not (id_ := cell_text(row.fields.get("dialogue_id"))):
            raise DataError(source, row.line, "the message has no dialogue_id. Fill it in on every row.")
        dialogues[id_].append(row)
    return ((messages[0].line, id_, messages) for id_, messages in dialogues.items())


def _text_of(content: Any) -> str:
    """A table gives a message that is just "1917" as a number, and an empty one as a gap."""
    if isinstance(content, str | Mapping):
        return read_content(content)
    return read_content(list(content)) if _is_list(content) else cell_text(content)


def _listed_in_cell(cell: Any, ids: ItemIds) -> list[Any] | None:
    """The ids in one cell: a number, a text with separators between them, or a list as a data frame saves it."""
    # An empty cell cannot say "no items" as an empty list does, so the text is linked as usual.
    if not cell_text(cell).strip("| "):
        return None
    if not isinstance(cell, str) or cell in ids:
        return [cell]
    parts = cell_values(cell)
    return parts if ids.keys() >= set(parts) else cell_values(re.split(r"""[|,;'"\[\]]""", cell))


def _is_list(value: Any) -> TypeGuard[Iterable[Any]]:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1


def _fields(record: Any) -> dict[str, Any]:
    """A record's values by column name. A bare list is a dialogue's messages."""
    if _is_list(record):
        return {"messages": record}
    return {column_name(str(key)): value for key, value in record.items()} if isinstance(record, Mapping) else {}
