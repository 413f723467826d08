"""Fuzzes the text parsers with atheris, as `make fuzz` does.

    python tests/fuzz_parsers.py -max_total_time=60

An input that fails is saved in the system's temporary folder. Pass that file in place of the option to run it again.
"""

import inspect
import json
import sys
import tempfile
from functools import partial
from itertools import pairwise
from pathlib import Path

from datasets_scripts import fit_tokenizer, load_corpus
from datasets_scripts.sample import write_sample
from modeling_tscr import Catalogue, Item, TSCRTokenizer
from modeling_tscr.catalogue_cells import is_placeholder
from modeling_tscr.catalogue_columns import ColumnType, column_type
from modeling_tscr.catalogue_rows import read_items
from modeling_tscr.catalogue_spellings import MOST_WORDS
from modeling_tscr.parsing_messages import MAX_CHARACTERS, STATUSES, Message, read_chats
from modeling_tscr.parsing_words import MARKS, Passage, phrase_of, split_qualifier

PARSERS = ("modeling_tscr.parsing_", "modeling_tscr.catalogue_")
TALK = [
    "the second one",
    "first",
    "last two",
    "2",
    "#3",
    "it",
    "those",
    "which is",
    "more like",
    "newer",
    "than",
    "how",
]
SIGNS = [*".,?!;:-/()[]\"'@&|$€\n《》（）。", "'s", "&quot;", "(1984)", "2021", "II", ", The", "part", "and the"]
CELLS = ["kr$", "7,50", "USD", "yes", "no", "n/a", "https://", "www.", ".com", ".png", "jan", "2020-01-01T", "1e5"]
# Letters that case folding or normalising makes longer, or turns into spaces and marks; and half of an emoji.
LETTERS = [*"ßİﬁ½⒈ﷺ\u037a\u309b\ufe70\uff9e\u0301\u0316\x00", "\ud83d"]


class RowError(Exception):
    pass


class Source:
    """Turns the fuzzer's bytes into choices. Text is mostly made of pieces that mean something to a parser."""

    def __init__(self, provider, pools):
        self._provider, self._pools = provider, pools
        self.texts = []

    def number(self, low, high):
        return self._provider.ConsumeIntInRange(low, high)

    def pick(self, choices):
        return choices[self.number(0, len(choices) - 1)]

    def some(self, make, most):
        return [make() for _ in range(self.number(1, most))]

    def text(self, most=12):
        self.texts.append("".join(self.some(self._piece, most)))
        return self.texts[-1]

    def value(self, depth=3):
        """Anything that JSON can hold, with the keys of messages."""
        plain = [lambda: self.pick([None, True, 7, 7.0, float("nan"), "user", "assistant", "system"]), self.text]
        inner = partial(self.value, depth - 1)
        keys = partial(self.pick, ["role", "content", "items", "text"])
        nested = [lambda: self.some(inner, 3), lambda: {key: inner() for key in self.some(keys, 4)}]
        return self.pick(plain + nested if depth else plain)()

    def _piece(self):
        pool = self.pick([*self._pools, None])
        piece = self.pick(pool) if pool else self._provider.ConsumeUnicode(self.number(1, 6))
        return self.pick([str, str, str.lower, str.upper])(piece) + self.pick([" ", " ", " ", ""])


def check_words(source, _):
    raw = source.text()
    passage = Passage(raw)
    text = passage.text  # with HTML's references decoded
    assert len(text) == len(raw) and (text == raw or "&" in raw)
    for place, typed in enumerate(passage.typed):
        assert text[passage.start(place) : passage.end(place)] == typed
        assert passage.token_after(passage.start(place)) == place
    # Otherwise a name could not be found by typing it.
    assert phrase_of(text).split() == [token for token in passage.tokens if token not in MARKS]


def check_chat(source, tokenizer):
    def message():
        listed = None if source.number(0, 4) < 4 else tuple(source.some(partial(source.pick, tokenizer.item_ids), 2))
        return Message(source.pick(["user", "assistant"]), source.text(), listed)

    chat = [Message("user", "Hi"), *source.some(message, 4)]
    mentions = tokenizer.mentions(chat)
    for index, (role, content, listed, *_) in enumerate(chat):
        own = [mention for mention in mentions if mention.message == index]
        spans = [mention.span for mention in own if mention.span]
        assert all(0 <= start < end <= len(content) for start, end in spans)
        assert all(one == other or one[1] <= other[0] for one, other in pairwise(spans))
        assert role == "user" or all(mention.polarity == "neutral" for mention in own)
        assert listed is None or {mention.item_id for mention in own} - {None} == set(listed)

    state = tokenizer.reader.read([chat])[0]
    assert state.liked.isdisjoint(state.disliked)
    assert all(min(x.value) >= len(tokenizer.item_ids) for x in state.limits if x.operator == "lacks")
    # No later message has a say, and a message reads the same whether or not the last call had it.
    assert tokenizer.mentions(chat[:-1]) == [mention for mention in mentions if mention.message < len(chat) - 1]
    assert tokenizer.mentions(chat) == mentions


def check_talk(source, tokenizer):
    """Whatever follows a list is read, and points only at items that were shown or named."""
    shown = tuple(dict.fromkeys(source.some(partial(source.pick, tokenizer.item_ids), 5)))
    chat = [Message("user", "Hi"), Message("assistant", source.text(), shown, "ok")]
    for text in source.some(source.text, 3):
        chat += [Message("user", text), Message("assistant", "", (), source.pick(STATUSES))]
    state = tokenizer.reader.read([chat])[0]
    assert state.liked.isdisjoint(state.disliked)
    assert set(state.view.shown) == set(tokenizer.catalogue.nodes_of(shown))
    for mention in (mention for mention in state.mentions if mention.span):
        assert 0 <= mention.span[0] < mention.span[1] <= len(chat[mention.message].content)


def check_request(source, _):
    try:
        chats, _ = read_chats(source.value())
    except ValueError:
        return
    for chat in chats:
        assert 0 < len(chat) <= MAX_CHARACTERS
        assert all(role in ("user", "assistant", "system") and isinstance(content, str) for role, content, *_ in chat)


def check_title(source, tokenizer):
    """Any catalogue can be read, and its item is then found by its id, and by its title as listed."""
    title = source.text(6)
    catalogue = Catalogue.from_triples([Item("7", title)], [(0, "star", source.text(2))])
    own = TSCRTokenizer(catalogue, tokenizer.lexicon)
    assert [mention.item_id for mention in own.mentions("@7")] == ["7"]
    passage = Passage(split_qualifier(title)[0])
    if 0 < sum(token not in MARKS for token in passage.tokens) <= MOST_WORDS:
        assert any(each.name.items and not each.slip for each in own.reader.linker.scanner.scan(passage))


def check_column(source, _):
    name, values = source.pick(["colour", "price"]), source.some(partial(source.text, 5), 5)
    kind = column_type(name, values)
    assert column_type(name, values[::-1]) == kind
    assert column_type(name, values * 2) in ((kind, ColumnType.CATEGORY) if kind == ColumnType.CODE else (kind,))


def check_rows(source, _):
    def row():
        columns = source.some(partial(source.pick, ["Aliases", "description", "Genre", "is new", "price", 3]), 3)
        return {"id": source.value(0), "Title": source.text(3)} | {column: source.value(1) for column in columns}

    rows = source.some(row, 4)
    try:
        items, triples, columns, _ = read_items(enumerate(rows), lambda _, problem: RowError(problem))
    except RowError:
        return
    assert len({item.id for item in items}) == len(rows)
    assert all(item.id and item.title and all(item.aliases) for item in items)
    for item, relation, value in triples:
        assert 0 <= item < len(rows)
        assert relation == "feature" or columns[relation].type in (ColumnType.CATEGORY, ColumnType.YEAR)
        assert value == " ".join(value.split()) != ""
        assert not is_placeholder(value) and "://" not in value
    json.dumps([item.fields for item in items], allow_nan=False)


CHECKS = [*[check_chat, check_talk] * 3, check_words, check_request, check_title, check_column, check_rows]


def parser_functions():
    for module in [module for name, module in sys.modules.items() if name.startswith(PARSERS)]:
        for owner in (module, *filter(inspect.isclass, vars(module).values())):
            for function in filter(inspect.isfunction, vars(owner).values()):
                if function.__code__.co_filename == module.__file__:
                    yield function


def main():
    # pytest imports this file in search of doctests, also where atheris is not installed.
    import atheris

    with tempfile.TemporaryDirectory() as folder:
        tokenizer = fit_tokenizer(load_corpus(data_dir=write_sample(Path(folder), dialogues=300)))
    names = tokenizer.reader.linker.names
    pools = [
        [phrase for phrases in tokenizer.lexicon.cues.values() for phrase in phrases if phrase.isascii()],
        [phrase for phrases in tokenizer.lexicon.cues.values() for phrase in phrases],
        [phrase for phrase, name in names.items() if name.entities],
        [phrase for phrase, name in names.items() if len(name.items) > 1],
        [*tokenizer.catalogue.names, *(f"@{id_}" for id_ in tokenizer.item_ids)],
        SIGNS,
        TALK,
        CELLS + LETTERS,
    ]

    def check(data):
        source = Source(atheris.FuzzedDataProvider(data), pools)
        try:
            source.pick(CHECKS)(source, tokenizer)
        except Exception:
            print(f"The texts of this input: {source.texts!a}", file=sys.stderr)
            raise

    for function in parser_functions():
        atheris.instrument_func(function)
    saved = Path(tempfile.gettempdir(), "tscr-fuzz-")
    options = [f"-artifact_prefix={saved}", "-timeout=10", "-max_len=400", "-len_control=0"]
    atheris.Setup([sys.argv[0], *options, *sys.argv[1:]], check)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
