import io
import json
import logging

import pandas as pd
import pytest
from datasets import Dataset, DatasetDict

from datasets_scripts import corpus_of, fit_tokenizer, load_corpus
from datasets_scripts.corpus import split_hash
from datasets_scripts.overlap import without_copies
from datasets_scripts.sample import write_sample

ITEMS = "id,title,aliases,description,genre,author\n007,NA,,,Spy|Satire,Ann Lee\n8,1917,Trench,A war.,spy,\n"
GRAPH = "head\trelation\ttail\n007\tsequel\t8\nAnn Lee\tborn in\tLeeds\n"
MESSAGES = [{"role": "user", "content": "Hi, a spy story?"}, {"role": "assistant", "content": "This", "items": ["8"]}]
RECORDS = [{"id": str(number), "messages": MESSAGES} for number in range(20)]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
TABLE = "dialogue_id,role,content,items\n" + "".join(
    f'{number},user,"Hi, a spy story?",\n{number},assistant,This,8\n' for number in range(20)
)


def timed(table, form, newest_first):
    header, *rows = table.splitlines()
    rows = [f"{row},{form.format(number)}" for number, row in enumerate(rows)]
    return "\n".join([f"{header},timestamp", *rows[:: -1 if newest_first else 1]])


def by_day(form):
    """Newest first, with a day for each dialogue."""
    header, *rows = TABLE.splitlines()
    times = (form.format(day=1 + n // 2, turn=1 + n % 2, digit=1 + n // 4, other=12 - n // 4) for n in range(len(rows)))
    return "\n".join([f"{header},createdAt", *[f'{row},"{time}"' for row, time in zip(rows, times, strict=True)][::-1]])


def chat_table(text):
    return {"dialogues.jsonl": None, "messages.csv": text}


@pytest.fixture
def read(tmp_path_factory):
    def load(changes=None, **options):
        folder = tmp_path_factory.mktemp("own")
        for name, content in (
            {"items.csv": ITEMS, "graph.tsv": GRAPH, "dialogues.jsonl": LINES} | (changes or {})
        ).items():
            if content is not None:
                (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_corpus(data_dir=folder, **options)

    return load


def contents(corpus):
    graph, dialogues = corpus.graph, {name: split.to_list() for name, split in corpus.dialogues.items()}
    return corpus.catalogue.items, graph.entities, graph.relations, graph.edges.tolist(), dialogues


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
        {
            "dialogues.jsonl": None,
            "Messages.CSV": TABLE.replace(",8\n", ",8.0\n").replace("dialogue_id", "Dialogue ID"),
        },
        {"dialogues.jsonl": None, "messages.csv": TABLE.replace(",8\n", ",['8']\n")},
        {"dialogues.jsonl": None, "messages.csv": timed(TABLE, "2026-01-01 10:{:02}:00", newest_first=True)},
        {"dialogues.jsonl": None, "messages.csv": timed(TABLE, "17000000{:02}", newest_first=True)},
        {"dialogues.jsonl": None, "messages.csv": timed(TABLE, "2026-01-01", newest_first=False)},
        {"dialogues.jsonl": None, "messages.csv": timed(TABLE, "1/2/26 10:{:02}", newest_first=False)},
        chat_table(by_day("2026-03-{day:02}T10:0{turn}:00Z")),
        chat_table(by_day("2026-03-{day:02} 10:0{turn}:00 UTC")),
        chat_table(by_day("3/{day}/2026 {turn}:30 PM")),
        chat_table(by_day("{day}.03.26 10:0{turn}")),
        chat_table(by_day("March {day}, 2026 10:0{turn}")),
        {"items.csv": None, "export (1).csv": ITEMS.replace("id,title", "Item ID,Name")},
        {"items.csv": ITEMS.replace("Spy|Satire", '"Spy, Satire"')},
        {"items.csv": ITEMS.replace("Spy|Satire", "Spy > Satire")},
        {"items.csv": ITEMS.replace("Spy|Satire", "\"['Spy', 'Satire']\"")},
        {"items.csv": ITEMS.replace("A war.", "<p>A <b>war</b>.</p>").replace("Ann Lee", "Ann&nbsp;Lee")},
        {"items.csv": ITEMS.replace("Spy|Satire", "Spy") + "007,NA,,,Satire,Ann Lee\n"},
        {"dialogues.jsonl": None, "dialogues.json": json.dumps(RECORDS)},
        {"dialogues.jsonl": LINES.replace('"This"', '[{"type": "text", "text": "This"}]')},
        {"items.csv": None, "items.tsv": ITEMS.replace(",", "\t")},
        {"items.csv": "," + ITEMS.replace("\n007", "\n0,007").replace("\n8", "\n1,8")},
        {"items.csv": ITEMS.replace("spy,\n", "spy,N/A\n")},
    ],
)
def test_files_as_people_save_them_give_the_same_corpus(read, changes):
    assert contents(read(changes)) == contents(read())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"items.csv": None}, "no items.csv"),
        ({"items.csv": "id,label\n1,A\n"}, "items.csv, line 1: no header row"),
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
        ({"dialogues.jsonl": LINES + '{"id": 3, "messages": []}'}, "line 21: the id '3' is also on line 4"),
        ({"dialogues.jsonl": LINES.replace('"content"', '"text"')}, 'line 1: a message has no "content"'),
        ({"items.csv": None, "items.xlsx": b"PK"}, "items.xlsx: this workbook cannot be read"),
        (
            {"items.csv": 'id\ttitle\tkind\n8\t"Orbit” Lamp\tlamp\n9\tMat\tmat\n10\tBreeze Fan 12"\tfan\n'},
            "line 2: the row is broken",
        ),
        ({"items.csv": 'id,title\n8,"Orbit” Lamp\n9,Mat\n10,Breeze Fan 12"\n'}, "line 2: the row is broken"),
        (chat_table(timed(TABLE, "soon {}", False)), "line 2: 'soon 0' in the column 'timestamp' is not a time"),
        (chat_table(by_day("2026-03-{day:02}")), "newest first, and 'createdat' has no time of day"),
        (chat_table(by_day("{digit}/{other}/2026 10:0{turn}")), "may have the day or the month first"),
        ({"messages.csv": TABLE}, "both dialogues.jsonl and messages.csv"),
    ],
)
def test_a_broken_file_is_named_with_its_line(read, changes, message):
    with pytest.raises(ValueError, match=message):
        read(changes)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("price", ["1999", "2050"]),
        ("rrp", ["$12.99", "$5"]),
        ("rrp", ["12,99 €", "1.200 kr"]),
        ("rrp", ["EUR 12", "CZK 120.50"]),
        ("定价", ["35元", "¥40"]),
        ("rating", ["4.5", "3"]),
        ("page", ["https://shop.example/a?b=1", "www.shop.example"]),
        ("cover", ["covers/a.jpg", "/b"]),
        ("added", ["2026-01-01T10:00:00Z", "3/1/2026"]),
        ("added", ["4 Mar 2019", "January 25, 2001"]),
        ("sku", ["AB-17", "9780000000X"]),
    ],
)
def test_prices_links_and_codes_make_no_entities_and_a_note_says_so(read, column, values):
    rows = zip(ITEMS.splitlines(), [column, *values], strict=True)
    corpus = read({"items.csv": "".join(f'{row},"{value}"\n' for row, value in rows)})
    assert contents(corpus)[1:] == contents(read())[1:]
    assert corpus.readings["items"][column].split()[0] in ("numbers", "dates", "links", "codes")


def test_years_flags_and_prose_are_put_to_use(read):
    blurb = "A long walk across the moors with a very old dog."
    corpus = read(
        {"items.csv": f"id,title,year,is_signed,blurb\n007,A,1999,Yes,{blurb}\n8,B,2004,no,\n", "graph.tsv": None}
    )
    assert (corpus.graph.entities, corpus.graph.relations) == (("1999", "2004", "signed"), ("feature", "year"))
    assert [item.description for item in corpus.catalogue] == [blurb, ""]


def test_a_number_finds_the_one_id_that_it_can_mean(read):
    corpus = read({"dialogues.jsonl": LINES.replace('["8"]', "[7, 8.0]")})
    assert corpus.dialogues["train"][0]["messages"][1]["items"] == ["007", "8"]
    with pytest.raises(ValueError, match="line 1: the item '7'"):
        read({"dialogues.jsonl": LINES.replace('["8"]', "[7]"), "items.csv": ITEMS + "07,Other\n"})


def test_a_log_keeps_its_own_role_names_and_what_is_skipped_is_counted(read, caplog):
    table = TABLE.replace("user", "Customer").replace("assistant", "AGENT") + "0,bot,Chat closed,\n"
    files = {"dialogues.jsonl": None, "messages.csv": "Exported chats\n" + table, "notes.csv": ""}
    with caplog.at_level(logging.INFO, "datasets_scripts"):
        assert contents(read(files, roles="customer=user, Agent = assistant,bot=system")) == contents(read())
    assert all(
        note in caplog.text for note in ("1 system and tool messages", "Exported chats", "notes.csv is not read")
    )
    with pytest.raises(ValueError, match=r"messages.csv, line 4: .* --roles AGENT="):
        read(files, roles={"customer": "user"})


@pytest.mark.parametrize("roles", ["customer", "customer=buyer", "a=user,A=assistant", "=user"])
def test_roles_that_make_no_sense_are_refused(read, roles):
    with pytest.raises(ValueError, match="customer=user,agent=assistant"):
        read(roles=roles)


def frame(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


@pytest.mark.parametrize(
    "dialogues",
    [
        lambda: RECORDS,
        lambda: Dataset.from_list(RECORDS),
        lambda: Dataset.from_list(RECORDS).with_format("numpy"),
        lambda: Dataset.from_list(RECORDS).to_pandas(),
        lambda: frame(TABLE),
        lambda: frame(TABLE).convert_dtypes().set_index("dialogue_id"),
        lambda: DatasetDict(
            train=Dataset.from_list(RECORDS[:17]),
            validation=Dataset.from_list(RECORDS[17:18]),
            test=Dataset.from_list(RECORDS[18:]),
        ),
    ],
)
def test_tables_in_memory_give_the_corpus_that_files_do(read, dialogues):
    items = frame(ITEMS, dtype=str, keep_default_na=False, na_values=[""])
    assert contents(corpus_of(dialogues(), items, frame(GRAPH, sep="\t"))) == contents(read())


@pytest.mark.parametrize(
    ("dialogues", "items", "message"),
    [
        ("chats.csv", [{"id": 8, "title": "A"}], "`dialogues` must be a DataFrame"),
        ({"training": RECORDS}, [{"id": 8, "title": "A"}], "Use train"),
        (RECORDS, ["A"], "`items`, row 1: a row is a dict"),
        (RECORDS, [{"id": 8, "title": "A"}, {"id": 9, "title": float("nan")}], "`items`, row 2: the item has no title"),
        (RECORDS, [{"id": 9, "title": "A"}], "`dialogues`, row 1: the item '8'"),
    ],
)
def test_a_broken_table_is_named_with_its_row(dialogues, items, message):
    with pytest.raises(ValueError, match=message):
        corpus_of(dialogues, items)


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


def test_kinds_link_in_lower_case_and_an_everyday_one_only_where_assistants_heed_it():
    kinds = ["Running Shoes", "Hiking Boots", "Sandals", "Rain Coat"]
    items = [
        {
            "id": f"p{n}",
            "title": f"Model{n}",
            "kind": kinds[n % 4],
            "shade": "Dark" if n < 4 else "Pale",
            "state": "Good",
        }
        for n in range(20)
    ]
    dialogues = [
        [
            {"role": "user", "content": f"good morning, order {n}" + " in a dark shade" * (n % 20 < 4)},
            {"role": "assistant", "content": f"Try Model{n % 20}"},
        ]
        for n in range(100)
    ]
    tokenizer = fit_tokenizer(corpus_of(dialogues, items))
    found = tokenizer.tokenize("any good sandals, dark rain coats or a hiking boot?")
    assert found == ["#Sandals", "#Dark", "#Rain Coat", "#Hiking Boots"]


def test_a_phrase_that_careless_typists_use_far_more_than_a_title_stops_linking():
    titles = ["At Home", *(f"Model{number}" for number in range(9))]
    dialogues = [
        [
            {"role": "user", "content": f"I want something to read at home, order {n}"},
            {"role": "user", "content": f"I loved {titles[n % 10].lower() if n % 3 else titles[n % 10]}"},
        ]
        for n in range(100)
    ]
    tokenizer = fit_tokenizer(corpus_of(dialogues, list(enumerate(titles))))
    assert tokenizer.tokenize("a book to read at home") == []
    assert tokenizer.tokenize("I loved At Home") == ["@0"]


def test_tool_calls_and_their_answers_are_left_out_of_a_log():
    said = [{"role": "user", "content": "A novel?"}, {"role": "assistant", "content": "Try Emma"}]
    tools = [{"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]}, {"role": "tool", "content": "Dune"}]
    clean, logged = (corpus_of([chat] * 9, [("1", "Emma")]) for chat in (said, [said[0], *tools, said[1]]))
    assert logged.fingerprints == clean.fingerprints


def test_chats_with_the_same_words_and_other_items_are_different_chats():
    def chat(number):
        said = ["Hi", "Hello", "Which?", "this one"]
        messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)]
        return [*messages[:-1], messages[-1] | {"items": [str(number)]}]

    corpus = corpus_of([chat(number) for number in range(20)], [(n, f"Model{n}") for n in range(20)])
    assert without_copies(corpus).dialogues.num_rows == {"train": 17, "validation": 1, "test": 2}
    assert len({split_hash(corpus.dialogues["train"].select([row])) for row in range(17)}) == 17


def test_the_user_can_say_which_column_is_which_and_how_dates_are_written(read):
    files = chat_table(by_day("{digit}/1/2026 10:{day:02}:0{turn}").replace("role,content", "From,Text"))
    files["items.csv"] = ITEMS.replace("title", "Titel").replace("description", "Inhalt")
    columns = "title=Titel,description=inhalt,role=From,content=Text,day_first=createdAt"
    assert contents(read(files, columns=columns)) == contents(read())
    for wrong, message in [("title=Titel,price=Preis", "price=preis, but no table"), ("Titel=title", "a use and then")]:
        with pytest.raises(ValueError, match=message):
            read({"items.csv": files["items.csv"]}, columns=wrong)
