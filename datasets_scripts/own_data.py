"""Reads an own-data folder: dialogues as JSON lines or a message table, beside a catalogue."""

from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from modeling_tscr.chat import MAX_CHARACTERS

from .corpus import Corpus, Dialogue, hold_out_newest, make_splits
from .files import DataError, read_records, read_table
from .own_catalogue import read_catalogue

_ROLES = {"user": "user", "seeker": "user", "assistant": "assistant", "recommender": "assistant"}
_SOURCES = ("dialogues.jsonl", "train.jsonl", "messages.csv")


def read_own_data(folder: Path) -> Corpus:
    sources = [name for name in _SOURCES if (folder / name).is_file()]
    if len(sources) != 1:
        found = f"both {' and '.join(sources)} hold dialogues" if sources else "there are no dialogues"
        hint = " For ReDial's files, add --dataset redial." if (folder / "test_data.jsonl").exists() else ""
        raise DataError(folder, None, f"{found}. Keep exactly one of {', '.join(_SOURCES)} there.{hint}")
    catalogue, graph = read_catalogue(folder)
    ids = {item.id for item in catalogue}

    source = folder / sources[0]
    read = _read_message_table if source.suffix == ".csv" else _read_dialogue_lines
    train: Sequence[Dialogue] = list(read(source, ids))
    splits: dict[str, Sequence[Dialogue]] = {}
    for name in ("test", "validation"):
        if (file := folder / f"{name}.jsonl").is_file():
            splits[name] = list(_read_dialogue_lines(file, ids))
            if not splits[name]:
                raise DataError(file, None, "there are no dialogues. Add some, or delete the file.")
        elif name == "validation" or source.stem != "train":
            train, splits[name] = hold_out_newest(train)
    if not train:
        raise DataError(source, None, "too few dialogues are left to train on once the newest are held out. Add more.")
    dialogues = make_splits({"train": train} | dict(reversed(splits.items())))
    return Corpus(folder.resolve().name, dialogues, catalogue, graph)


def _read_dialogue_lines(file: Path, ids: Container[str]) -> Iterator[Dialogue]:
    for number, (line, record) in enumerate(read_records(file), start=1):
        fields = _fields(record)
        if not isinstance(fields.get("messages"), list):
            raise DataError(file, line, 'a dialogue is an object with a list of "messages". Add one.')
        messages = [_read_message(file, line, _fields(message), ids) for message in fields["messages"]]
        yield _dialogue(file, line, number if fields.get("id") is None else fields["id"], messages)


def _read_message_table(file: Path, ids: Container[str]) -> Iterator[Dialogue]:
    dialogues: dict[str, tuple[int, list[dict[str, Any] | None]]] = {}
    for line, row in read_table(file, ("dialogue_id", "role", "content")):
        if not row["dialogue_id"]:
            raise DataError(file, line, "the message has no dialogue_id. Fill it in on every row.")
        # An empty cell cannot say "no items" as an empty list does, so the text is linked as usual.
        listed = [id_ for id_ in row.get("items", "").split("|") if id_.strip()] or None
        message = _read_message(file, line, row | {"items": listed}, ids)
        dialogues.setdefault(row["dialogue_id"], (line, []))[1].append(message)
    return (_dialogue(file, line, id_, messages) for id_, (line, messages) in dialogues.items())


def _dialogue(file: Path, line: int, id_: Any, messages: list[dict[str, Any] | None]) -> Dialogue:
    spoken = [message for message in messages if message]
    if sum(len(message["content"]) for message in spoken) > MAX_CHARACTERS:
        raise DataError(file, line, f"the dialogue has over {MAX_CHARACTERS:,} characters. Split it up.")
    return {"id": str(id_), "messages": spoken}


def _read_message(file: Path, line: int, fields: Mapping[str, Any], ids: Container[str]) -> dict[str, Any] | None:
    """A row of the `messages` column, or None for a `system` message."""
    role, content, items = str(fields.get("role")).strip().casefold(), fields.get("content"), fields.get("items")
    if role == "system":
        return None
    if role not in _ROLES:
        raise DataError(file, line, f"a message has the role {fields.get('role')!r:.40}. Use user or assistant.")
    if not isinstance(content, str):
        raise DataError(file, line, 'a message has no text as its "content". Give it a string.')
    if items is not None:
        if not isinstance(items, list):
            raise DataError(file, line, f'"items" is {items!r:.40}. Make it a list of ids.')
        items = [str(id_).strip() for id_ in items]
        if unknown := [id_ for id_ in items if id_ not in ids]:
            raise DataError(file, line, f"the item {unknown[0]!r:.80} is not in items.csv. Add it, or correct the id.")
    # Half an emoji, left by an exporter that cut a message short, cannot be stored as UTF-8.
    content = content.encode(errors="replace").decode()
    return {"role": _ROLES[role], "content": content, "items": items, "labels": items}


def _fields(record: Any) -> dict[str, Any]:
    return {key.strip().casefold(): value for key, value in record.items()} if isinstance(record, dict) else {}
