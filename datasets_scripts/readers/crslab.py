"""Reads a folder in the format of CRSLab (Zhou et al., 2021), in either of its dialogue layouts."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from datasets_scripts.corpus import Corpus, Dialogue, hold_out_newest, make_splits
from modeling_tscr.catalogue import Catalogue, Item
from modeling_tscr.catalogue_graph import Triple
from modeling_tscr.parsing_linker import BOOK_QUOTES
from modeling_tscr.parsing_words import UNSPACED

from .choices import Pairs
from .dbpedia import page_title, resource_name
from .download import git_blob_sha1
from .files import DataError, read_records, read_text
from .numbered_graph import graph_ends, numbered_edges, read_item_numbers, read_numbering, read_relation_names
from .own_dialogues import read_roles
from .redial_graph import RELATIONS, SUBGRAPH_BLOB

logger = logging.getLogger(__name__)

_SPLITS = {"train": "train_data.json", "validation": "valid_data.json", "test": "test_data.json"}
# The folders also hold graphs of words (ConceptNet, HowNet), which say nothing of items.
_GRAPHS = re.compile(r"(?!concept|hownet|word).*(?:subkg|dbpedia)\.(?:json|txt|tsv)", re.IGNORECASE)
_MARKER = re.compile(r"(?<![\w.])@(\d+)")
_BARE_ID = re.compile(r"\d{5,}")
_WIDE = rf"(?:{UNSPACED.pattern}|[\u3000-\u303f\uff00-\uffef“”…·])"
_NEEDLESS_SPACE = re.compile(rf" (?={_WIDE})|(?<={_WIDE}) | ##| (?=[.,!?;:)]|n't\b|'(?:s|m|d|re|ve|ll)\b)|(?<=\() ")


class _Said(NamedTuple):
    """A message, with its items as they are named in the file."""

    role: str
    text: str
    names: list[str]


def is_crslab(folder: Path) -> bool:
    return (folder / _SPLITS["train"]).is_file()


def read_crslab(folder: Path, roles: Pairs = None, unknown: Counter[str] | None = None) -> Corpus:
    """An item's id is its number in `entity2id.json`, and a message's list of films is the whole truth about them.

    Args:
        unknown: Where given, the listed names that are no items are counted here.
    """
    item_file = folder / ("item_ids.json" if (folder / "item_ids.json").is_file() else "movie_ids.json")
    for file in (folder / _SPLITS["train"], folder / "entity2id.json", item_file):
        if not file.is_file():
            raise DataError(folder, None, f"there is no {file.name}. Copy it from the same CRSLab dataset.")
    entities, numbers = read_numbering(folder / "entity2id.json"), list(dict.fromkeys(read_item_numbers(item_file)))
    item_numbers = set(numbers)
    ids = {name: str(number) for name, number in entities.items() if number in item_numbers}
    said = {
        split: list(_read_split(folder / name, read_roles(roles)))
        for split, name in _SPLITS.items()
        if (folder / name).is_file()
    }
    everything = [message for dialogues in said.values() for _, messages in dialogues for message in messages]
    if missing := Counter(name for message in everything for name in message.names if name not in ids):
        example = missing.most_common(1)[0][0]
        logger.info("%s: %d listed names, such as %r, are no items, and count as text.", folder, len(missing), example)
        if unknown is not None:
            unknown.update(missing)

    markers = _marked_items(everything, ids)
    splits: dict[str, Sequence[Dialogue]] = {
        split: [{"id": id_, "messages": [_message(each, ids, markers) for each in messages]} for id_, messages in rows]
        for split, rows in said.items()
    }
    if "validation" not in splits:
        splits["train"], splits["validation"] = hold_out_newest(splits["train"])
    if empty := next((split for split, rows in splits.items() if not rows), None):
        raise DataError(folder / _SPLITS[empty], None, "there are too few dialogues. Add more.")
    items = _items(numbers, entities, splits["train"])
    catalogue = Catalogue.from_triples(items, _read_graph(folder, entities, numbers))
    dialogues = make_splits({split: splits[split] for split in _SPLITS if split in splits})
    return Corpus(folder.resolve().name, dialogues, catalogue, source=str(folder / _SPLITS["train"]))


def _read_split(file: Path, roles: Mapping[str, str]) -> Iterator[tuple[str, list[_Said]]]:
    """Only the role, text and items are read. `target` and `final` tell the future, and `entity` is often wrong."""
    for number, (line, record) in enumerate(read_records(file), start=1):
        try:
            messages = [
                _Said(str(each["role"]).strip().casefold(), _detokenised(each["text"]), _names(each))
                for each in record["dialog" if "dialog" in record else "messages"]
            ]
        except (KeyError, TypeError) as error:
            problem = f"this is not a CRSLab dialogue ({error!r}). Each message needs a role and a text."
            raise DataError(file, line, problem) from None
        if strange := next((each.role for each in messages if each.role not in roles), None):
            raise DataError(file, line, f"a message has the role {strange!r:.40}. Say who that is with --roles.")
        spoken = [each._replace(role=roles[each.role]) for each in messages if roles[each.role] != "system"]
        yield str(record.get("conv_id", number)), spoken


def _names(message: Mapping[str, Any]) -> list[str]:
    listed: Any = next(filter(None, map(message.get, ("movies", "movie", "items", "item"))), [])
    return [str(name) for name in (listed if isinstance(listed, list) else [listed])]


def _detokenised(text: str | Sequence[str]) -> str:
    """Text as it was typed, so that training reads what a live chat will.

    >>> _detokenised(["I", "do", "n't", "know", "Alien", "!"]), _detokenised(["推荐", "《", "大", "鱼", "》"])
    ("I don't know Alien!", '推荐《大鱼》')
    """
    text = text if isinstance(text, str) else _NEEDLESS_SPACE.sub("", " ".join(text))
    return text.encode(errors="replace").decode()


def _marked_items(messages: Sequence[_Said], ids: Mapping[str, str]) -> dict[str, str]:
    """The item behind each of ReDial's own `@` numbers, from the messages that list a name for every marker."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for _, text, names in messages:
        if len(markers := _MARKER.findall(text)) == len(names):
            for marker, name in zip(markers, names, strict=True):
                votes[marker][name] += 1
    return {marker: ids[name] for marker, names in votes.items() if (name := names.most_common(1)[0][0]) in ids}


def _message(said: _Said, ids: Mapping[str, str], markers: Mapping[str, str]) -> dict[str, Any]:
    items = list(dict.fromkeys(ids[name] for name in said.names if name in ids))
    # A marker of an unlisted film loses its number, which could be the id of another.
    text = _MARKER.sub(lambda marker: f"@{markers[marker[1]]}" if markers.get(marker[1]) in items else "@", said.text)
    return {"role": said.role, "content": text, "items": items, "labels": items}


def _items(numbers: Sequence[int], entities: Mapping[str, int], train: Sequence[Dialogue]) -> list[Item]:
    """A film that is named by a bare number takes the title that training messages most often quote for it."""
    quoted: dict[str, Counter[str]] = defaultdict(Counter)
    for message in (message for dialogue in train for message in dialogue["messages"]):
        if len(message["items"]) == len(titles := BOOK_QUOTES.findall(message["content"])) == 1:
            quoted[message["items"][0]][titles[0].strip()] += 1
    names = {number: page_title(name).strip() for name, number in entities.items()}

    def title(number: int) -> str:
        name = names.get(number) or str(number)
        if _BARE_ID.fullmatch(name) and (found := quoted.get(str(number))):
            return found.most_common(1)[0][0] or name
        return name

    return [Item(str(number), title(number)) for number in numbers]


def _read_graph(folder: Path, entities: Mapping[str, int], numbers: Sequence[int]) -> Iterator[Triple]:
    files = sorted(file for file in folder.iterdir() if _GRAPHS.fullmatch(file.name))
    if not files:
        logger.info("%s has no graph, such as dbpedia_subkg.json or cn-dbpedia.txt.", folder)
    ends = graph_ends(entities, numbers)
    for file in files:
        if file.suffix.casefold() != ".json":
            yield from _named_edges(file, {name: ends[number] for name, number in entities.items()})
        elif (folder / "relation2id.json").is_file():
            yield from numbered_edges(file, ends, read_relation_names(folder / "relation2id.json"))
        else:
            is_redial = git_blob_sha1(file.read_bytes()) == SUBGRAPH_BLOB
            yield from numbered_edges(file, ends, RELATIONS if is_redial else {})


def _named_edges(file: Path, ends: Mapping[str, int | str]) -> Iterator[Triple]:
    """Read `head<TAB>relation<TAB>tail`, which has no header and no quoting."""
    partial = []
    for line, row in enumerate(read_text(file).split("\n"), start=1):
        head, relation, tail = [*row.split("\t"), "", ""][:3]
        if row.count("\t") == 2 and head.strip() and relation.strip() and tail.strip():
            yield ends.get(head, resource_name(head)), resource_name(relation), ends.get(tail, resource_name(tail))
        elif "\t" in row:
            partial.append(line)
        elif row.strip():
            raise DataError(file, line, "an edge needs a head, a relation and a tail, with a tab between them.")
    if partial:
        logger.info(
            "%s: %d rows, from line %d on, are not three names, and are skipped.", file, len(partial), partial[0]
        )
