import json

import pytest

from datasets_scripts import fit_tokenizer, load_corpus
from datasets_scripts.sample import write_sample

ITEMS = "id,title,aliases,description,genre,author\n007,NA,,,Spy|Satire,Ann Lee\n8,1917,Trench,A war.,spy,\n"
GRAPH = "head\trelation\ttail\n007\tsequel\t8\nAnn Lee\tborn in\tLeeds\n"
MESSAGES = [{"role": "user", "content": "Hi, a spy story?"}, {"role": "assistant", "content": "This", "items": ["8"]}]
RECORDS = [{"id": str(number), "messages": MESSAGES} for number in range(20)]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
TABLE = "dialogue_id,role,content,items\n" + "".join(
    f'{number},user,"Hi, a spy story?",\n{number},assistant,This,8\n' for number in range(20)
)


@pytest.fixture
def read(tmp_path_factory):
    def load(changes=None):
        folder = tmp_path_factory.mktemp("own")
        for name, content in (
            {"items.csv": ITEMS, "graph.tsv": GRAPH, "dialogues.jsonl": LINES} | (changes or {})
        ).items():
            if content is not None:
                (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_corpus(data_dir=folder)

    return load


def contents(corpus):
    graph, dialogues = corpus.graph, {name: split.to_list() for name, split in corpus.dialogues.items()}
    return corpus.catalogue, graph.entities, graph.relations, graph.edges.tolist(), dialogues


def test_a_clean_folder_gives_a_catalogue_a_graph_and_splits_by_age(read):
    catalogue, entities, relations, edges, dialogues = contents(read())
    assert [(item.id, item.title, item.aliases, item.description) for item in catalogue] == [
        ("007", "NA", (), ""),
        ("8", "1917", ("Trench",), "A war."),
    ]
    assert (entities, relations) == (("Ann Lee", "Leeds", "Satire", "Spy"), ("author", "born in", "genre", "sequel"))
    assert edges == [[0, 0, 2], [0, 2, 4], [0, 2, 5], [0, 3, 1], [1, 2, 5], [2, 1, 3]]
    assert {name: [row["id"] for row in rows][-2:] for name, rows in dialogues.items()} == {
        "train": ["15", "16"],
        "validation": ["17"],
        "test": ["18", "19"],
    }


def test_given_splits_are_kept(read):
    corpus = read({"dialogues.jsonl": None, "train.jsonl": LINES})
    assert corpus.dialogues.num_rows == {"train": 18, "validation": 2}
    corpus = read({"dialogues.jsonl": None, "train.jsonl": LINES, "validation.jsonl": LINES, "test.jsonl": LINES})
    assert corpus.dialogues.num_rows == {"train": 20, "validation": 20, "test": 20}


@pytest.mark.parametrize(
    "changes",
    [
        {
            "items.csv": "\ufeff" + ITEMS.replace("\n", "\r\n"),
            "dialogues.jsonl": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
        },
        {"items.csv": ITEMS.replace(",", ";")},
        {"items.csv": ITEMS.replace(",", "\t")},
        {"items.csv": "Our books, 2026\n\n" + ITEMS.replace("id,title", " ID , Title").replace("\n8", "\n,,,,,\n\n8")},
        {"graph.tsv": GRAPH.replace("Ann Lee", "ａｎｎ\u00a0LEE")},
        {"graph.tsv": GRAPH.partition("\n")[2]},
        {"dialogues.jsonl": json.dumps(RECORDS, indent=1)},
        {
            "dialogues.jsonl": LINES.replace('["8"]', "[8]")
            .replace('"user"', '"Seeker"')
            .replace("assistant", "ASSISTANT")
        },
        {"dialogues.jsonl": None, "messages.csv": TABLE},
    ],
)
def test_files_as_people_save_them_give_the_same_corpus(read, changes):
    assert contents(read(changes)) == contents(read())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"items.csv": None}, "no items.csv"),
        ({"items.csv": "id,name\n1,A\n"}, "items.csv, line 1: no header row"),
        ({"items.csv": ITEMS + "8,Again\n"}, "line 4: the id '8' is also on line 3"),
        ({"items.csv": ITEMS + "9,\n"}, "line 4: the item has no title"),
        ({"items.csv": "id,title\n8,Yes, Minister\n"}, "line 2: a value has no column"),
        ({"items.csv": ITEMS + '9,"Open\n10,Next\n'}, "line 4: the row is broken"),
        ({"items.csv": (ITEMS + "9,Amélie\n").encode("cp1252")}, "line 4: this is not UTF-8"),
        ({"graph.tsv": GRAPH + "8\tsequel\n"}, "graph.tsv, line 4: an edge needs"),
        ({"dialogues.jsonl": LINES[:-20]}, "line 20: this is not whole JSON"),
        ({"dialogues.jsonl": LINES.replace("user", "bot")}, "line 1: a message has the role 'bot'"),
        (
            {"dialogues.jsonl": LINES.replace('["8"]', '["7"]')},
            "line 1: the item '7' is not in the catalogue. Write '007'",
        ),
        ({"dialogues.jsonl": '[\n{"messages": []},\n{"turns": []}]'}, "line 3: a dialogue is an object"),
        ({"dialogues.jsonl": json.dumps(RECORDS[0])}, "too few dialogues"),
        ({"messages.csv": TABLE}, "both dialogues.jsonl and messages.csv"),
    ],
)
def test_a_broken_file_is_named_with_its_line(read, changes, message):
    with pytest.raises(ValueError, match=message):
        read(changes)


@pytest.mark.parametrize("offer", ["Try @2", "Try Tangled"])
@pytest.mark.parametrize(("said", "expected"), [("my pipes are frozen", ["@1"]), ("my pipes leak", ["@1", "@1"])])
def test_a_title_that_training_chats_use_as_a_plain_word_needs_capitals(read, offer, said, expected):
    turns = [{"role": "user", "content": said}, {"role": "assistant", "content": offer}]
    chats = ([*turns, {"role": "assistant", "content": f"So {said}, order {number}"}] for number in range(20))
    lines = "".join(json.dumps({"messages": chat}) + "\n" for chat in chats)
    tokenizer = fit_tokenizer(read({"items.csv": "id,title\n1,Frozen\n2,Tangled\n", "dialogues.jsonl": lines}))
    assert tokenizer.tokenize("the lake is frozen, so tangled or Frozen") == [*expected[1:], "@2", expected[0]]


def test_the_sample_is_seeded_and_says_what_it_is(tmp_path):
    first, again, other = (
        (write_sample(tmp_path / str(index), 50, seed) / "dialogues.jsonl").read_text()
        for index, seed in enumerate([0, 0, 1])
    )
    assert first == again != other
    corpus = load_corpus()
    assert len(corpus.catalogue) == 300
    assert "synthetic" in corpus.note and "model-written" in corpus.note
