import csv
import io
import json
import re
import shutil

import openpyxl
import pytest

from modeling_tscr.checkpoint_journal import open_journal
from modeling_tscr.checkpoint_replaying import change_durably
from tscr.checkpoints.folder import load_pipeline
from tscr.cli import main

# Model-written.
SHOP = """\
Ref,Label,Kind,Price,Cost,Text
007,Linen sofa,Sofas,$900.50,400,Light &amp;lt;3 and soft
008,Leather sofa,Sofas,"$2,400",900,Dark hide
009,Oak desk,Desks,$320,100,Two drawers
010,Corner desk,Desks,ask,90,Fills a corner
011,Folding desk,Desks,$90,30,Folds flat
012,Coffee table,Tables,$120,50,Low and square
"""
COLUMNS = "id=Ref,title=Label,description=Text,ignore=Cost"
FILMS = """\
title,year,genre,director
Night Train,1958,Crime,Ann Kessler
Night Train,2004,Horror,Bo Lindqvist
Paper Moons,1984,Comedy,Ann Kessler
Short,2010,Drama,Cy Okafor
Short,2010,Comedy,Mia Sorel
"""
SERIES = """\
id,name,short_description
1,ALM,Bar table
2,ALM,Folding chair
3,BOK,Corner desk
4,BOK,Wall shelf
"""
SHOPIFY = """\
Handle,Title,Option1 Name,Option1 Value,Variant Price,Cost per item
cap,Wool Cap,Size,S,20,5
cap,,,L,25,6
tee,Plain Tee,Title,Default Title,15,4
"""


class Run:
    """A checkpoint, trained on the text of an export."""

    def __init__(self, folder, capsys, table, *options):
        self.file, self.folder, self._capsys = folder / "items.csv", folder / "run", capsys
        self.file.write_text(table)
        assert main(["train", "--data_dir", str(self.file), "--output_dir", str(self.folder), *options]) == 0

    def update(self, table, *options, status=0):
        """All that the command prints. `table` is the export's text, or its path."""
        if isinstance(table, str):
            self.file.write_text(table)
        self._capsys.readouterr()
        assert (
            main(["update", str(self.folder), str(self.file if isinstance(table, str) else table), *options]) == status
        )
        return "".join(self._capsys.readouterr())

    def item(self, id_):
        return load_pipeline(str(self.folder)).item(id_)

    def files(self):
        return {file.name: (file.stat().st_mtime_ns, file.read_bytes()) for file in self.folder.iterdir()}


@pytest.fixture
def shop(tmp_path, capsys):
    return Run(tmp_path, capsys, SHOP, "--columns", COLUMNS)


def test_it_adds_changes_and_withdraws_and_keeps_the_record_and_the_card(shop):
    newer = SHOP.replace("$320", "$299").replace("012,Coffee table,Tables,$120", "013,Pine stool,Stools,$25")
    before, plan = shop.files(), shop.update(newer, "--dry_run")
    lines = [
        *("Add: 1", "  + Pine stool [013]", "Change: 1 (price: 1)", "  ~ Oak desk [009]: price 320 -> 299"),
        *("Withdraw: 1", "  - Coffee table [012]", "Unchanged: 4"),
    ]
    assert plan.splitlines()[:7] == lines and shop.files() == before
    assert shop.update(newer).splitlines()[:8] == [*lines, f"Saved: {shop.folder}"]
    after = shop.files()
    assert all(after[name] == before[name] for name in ("run.json", "README.md"))
    offered = {x["id"]: x["fields"] for x in load_pipeline(str(shop.folder))("furniture", top_k=9)}
    assert offered["013"] == {"kind": ["Stools"], "price": 25, "description": "Low and square"}
    assert offered["009"]["price"] == 299 and "012" not in offered
    assert "up to date" in shop.update(newer) and shop.files() == after
    assert "+ Coffee table [012]" in shop.update(SHOP) and shop.item("012")["available"]


def test_the_same_export_changes_nothing_in_any_form(shop, tmp_path):
    before, rows, book = shop.files(), list(csv.reader(io.StringIO(SHOP))), openpyxl.Workbook()
    for row in rows:
        book.active.append([int(cell) if cell.isdecimal() else cell for cell in row])
    book.save(tmp_path / "export.xlsx")
    (tmp_path / "export.json").write_text(json.dumps(list(csv.DictReader(io.StringIO(SHOP)))[::-1]))
    european = "\n".join(";".join(f'"{cell}"' for cell in row) for row in rows)
    european = european.replace("900.50", "900,50").replace("2,400", "2.400")
    for export in (SHOP, tmp_path, tmp_path / "export.xlsx", tmp_path / "export.json", european):
        assert "up to date" in shop.update(export)
    assert shop.files() == before


@pytest.mark.parametrize(("typed", "status"), [(None, 1), ("", 1), ("n\n", 1), ("Y\n", 0)])
def test_it_asks_before_withdrawing_much(shop, monkeypatch, typed, status):
    keyboard, before = io.StringIO("y\n" if typed is None else typed), shop.files()
    keyboard.isatty = lambda: typed is not None
    monkeypatch.setattr("sys.stdin", keyboard)
    cut_short = "".join(SHOP.splitlines(True)[:4])
    assert "withdraws 3 of the 6 items" in shop.update(cut_short, status=status)
    assert (shop.files() == before) == shop.item("012")["available"] == bool(status)
    shop.update(cut_short, "--yes")
    assert not shop.item("012")["available"]


@pytest.mark.parametrize(
    ("newer", "options", "cause"),
    [
        (SHOP.replace("$", "€"), [], "clears the price of 5 of the 5 items"),
        (SHOP.replace("$90,", "-90,"), [], "line 6: 'price' is -90"),
        (SHOP.replace("Oak desk", ""), [], "line 4: the item has no title"),
        (SHOP.splitlines()[0], ["--yes"], "there are no items"),
        (SHOP, ["--columns", "category=Price"], "train again"),
        (SHOP, ["--columns", "ignore=Nope"], "no table"),
    ],
)
def test_a_bad_export_changes_nothing(shop, newer, options, cause):
    before = shop.files()
    assert cause in shop.update(newer, *options, status=1) and shop.files() == before


def test_a_new_column_is_added_and_a_missing_one_keeps_its_values(shop):
    newer = "Ref,Name,Width\n" + "".join(f"{x[0]},{x[1]},1.25 m\n" for x in list(csv.reader(io.StringIO(SHOP)))[1:])
    assert "every client will see: width" in shop.update(newer, "--columns", "title=Name")
    assert shop.item("009")["fields"] == {"kind": ["Desks"], "price": 320, "description": "Two drawers", "width": 1.25}
    assert load_pipeline(str(shop.folder)).tokenizer.catalogue.columns["width"].unit == "m"


def test_without_a_record_of_training_a_column_that_was_ignored_stays_out(shop):
    (shop.folder / "run.json").unlink()
    options = ["--columns", COLUMNS.removesuffix(",ignore=Cost")]
    assert "up to date" in shop.update(SHOP, *options)
    shop.update(SHOP, *options, "--new_columns")
    assert shop.item("009")["fields"]["cost"] == 100


def test_a_servers_changes_are_folded_in_where_the_export_does_not_speak(shop):
    with open_journal(shop.folder) as journal:
        change_durably(load_pipeline(str(shop.folder)), journal, [{"id": "009", "price": 1, "stock": 4}], [])
    assert "price 1 -> 320" in shop.update(SHOP)
    assert shop.item("009")["fields"]["stock"] == 4 and "changes.jsonl" not in shop.files()


def test_without_ids_an_item_keeps_its_own_when_rows_move_and_namesakes_come_and_go(tmp_path, capsys):
    films, (header, *rows) = Run(tmp_path, capsys, FILMS), FILMS.splitlines(True)
    assert "up to date" in films.update("".join([header, *rows[::-1]]))
    assert "up to date" in films.update(re.sub(r"\d{4}", r"\g<0>.0", FILMS))
    newer = "".join([header, "Paper Moons,2026,Drama,Cy Okafor\n", *rows[:0:-1]]).replace("2010,Comedy", "2010,Family")
    assert films.update(newer).splitlines()[:6] == [
        *("Add: 1", "  + Paper Moons [Paper Moons (2026)]"),
        *("Change: 1 (genre: 1)", "  ~ Short [Short (2010) #2]: genre Comedy -> Family"),
        *("Withdraw: 1", "  - Night Train [Night Train (1958)]"),
    ]
    assert "up to date" in films.update(newer)


def test_titles_are_made_as_in_training_when_the_export_would_suggest_otherwise(tmp_path, capsys):
    series = Run(tmp_path, capsys, SERIES)
    assert "Change: 0" in series.update(SERIES + "5,CED,Low stool\n6,DUN,Day bed\n7,EKA,Desk lamp\n")
    assert [series.item(id_)["title"] for id_ in "15"] == ["ALM Bar table", "CED Low stool"]


def test_a_shops_export_is_read_as_products(tmp_path, capsys):
    shopify = Run(tmp_path, capsys, SHOPIFY)
    assert "size S|L -> L; price 20 -> 25" in shopify.update(SHOPIFY.replace("S,20,5\ncap,,,L", "L"))
    assert "cost_per_item" not in shopify.item("cap")["fields"]


def test_a_checkpoint_of_an_earlier_format_takes_an_export(root, tmp_path, capsys):
    folder = shutil.copytree(root / "tests/checkpoints/format-3/sample-tscrkg-plus", tmp_path / "old")
    old = load_pipeline(str(folder)).tokenizer.catalogue
    rows = [{"id": item.id, "title": item.title} for item in old] + [{"id": "new", "title": "Quokka Quest"}]
    (tmp_path / "items.json").write_text(json.dumps(rows))
    assert main(["update", str(folder), str(tmp_path / "items.json")]) == 0
    new = load_pipeline(str(folder)).tokenizer.catalogue
    assert new.items[:-1] == old.items and new[-1].id == "new" and len(new.graph.edges) == len(old.graph.edges)
