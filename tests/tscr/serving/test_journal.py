import json
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import pipeline

from modeling_tscr import TASK
from modeling_tscr.checkpoint_journal import open_journal
from modeling_tscr.checkpoint_replaying import change_durably
from modeling_tscr.pipeline_edition import Edition
from tscr.checkpoints.folder import load_pipeline
from tscr.cli import main

IDS = st.sampled_from(["d1", "d2", "s3", "7", "n"])
CELLS = {
    "title": st.sampled_from(["Pine stool", "Oak desk"]),
    "price": st.sampled_from([5, 7.5, "1,299", None]),
    "Price": st.just(8),
    "stock": st.integers(0, 1),
    "colour": st.sampled_from(["Red", "Teal", "Red, Teal", "Red/Teal", ["Red", "Grey"], None]),
    "size": st.sampled_from([1, 40, "XL", "40 cm", None]),
    "description": st.sampled_from(["Sturdy", None]),
}
ROWS = st.lists(st.fixed_dictionaries({"id": IDS | st.just(7)}, optional=CELLS), max_size=2)


def write(folder, *changes):
    with open_journal(folder) as journal:
        recommend = load_pipeline(str(folder))
        for rows, removed in changes:
            change_durably(recommend, journal, rows, removed)
    return recommend


def priced(price, id_="d1"):
    return [{"id": id_, "price": price}], []


def price(folder, id_="d1"):
    return load_pipeline(str(folder)).item(id_)["fields"]["price"]


def facts(recommend):
    catalogue = recommend.tokenizer.catalogue
    edges = {(catalogue.graph.relations[x], head, catalogue.names[tail]) for head, x, tail in catalogue.facts.tolist()}
    return catalogue.items, dict(catalogue.columns), catalogue.withdrawn, edges


@pytest.mark.slow
@settings(max_examples=60)
@given(st.lists(st.tuples(ROWS, st.lists(IDS, max_size=1)), min_size=3, max_size=10))
def test_opening_a_folder_gives_the_catalogue_that_its_server_had(shop_checkpoint, changes):
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(shop_checkpoint, Path(scratch, "shop"))
        with open_journal(folder) as journal:
            served = load_pipeline(str(folder))
            for rows, removed in changes:
                with suppress(ValueError):
                    change_durably(served, journal, rows, removed)
        assert facts(load_pipeline(str(folder))) == facts(served)


def test_many_changes_are_replayed_in_one_step(shop, monkeypatch):
    write(shop, *map(priced, range(30)), ([{"id": "n", "title": "Stool"}], ["d2"]), priced(3, "n"))
    steps, changed = [], Edition.changed
    monkeypatch.setattr(Edition, "changed", lambda *args: steps.append(args[1:]) or changed(*args))
    assert price(shop) == 29
    assert steps == [([{"id": "d1", "price": 29}, {"id": "n", "title": "Stool", "price": 3}], ["d2"])]


@pytest.mark.slow
def test_transformers_sees_the_changes_with_the_package_and_without_it(shop, python):
    write(shop, priced(1))
    assert pipeline(TASK, model=str(shop)).item("d1")["fields"]["price"] == 1
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["modeling_tscr", "datasets_scripts", "tscr"]))
from transformers import pipeline
print(pipeline({TASK!r}, model={str(shop)!r}, trust_remote_code=True).item("d1")["fields"]["price"])
"""
    assert python("-c", script) == "1\n"


def test_a_pipeline_made_of_anothers_parts_does_not_replay_over_later_changes(shop):
    write(shop, priced(1))
    first = load_pipeline(str(shop))
    first.update_items(priced(2)[0])
    assert pipeline(TASK, model=first.model, tokenizer=first.tokenizer).item("d1")["fields"]["price"] == 2


@pytest.mark.parametrize("tail", [b'{"rows":[{"id":"d1","pri', b'{"rows":[],"removed":["d1"]}', b'\0\0\0["d1"]}\n'])
def test_a_torn_last_line_is_left_out_and_written_over(shop, tail):
    write(shop, priced(1))
    with (shop / "changes.jsonl").open("ab") as stream:
        stream.write(tail)
    assert price(shop) == 1 and load_pipeline(str(shop)).item("d1")["available"]
    write(shop, priced(2, "d2"))
    assert (price(shop), price(shop, "d2")) == (1, 2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [("{oops", "line 2: .* damaged"), ('{"rows":[1],"removed":[]}', "line 2"), ('{"rows":[],"removed":["x"]}', "fit")],
)
def test_a_damaged_line_is_reported_and_never_skipped(shop, line, cause):
    write(shop, priced(1))
    head, entry = (shop / "changes.jsonl").read_text().splitlines()
    (shop / "changes.jsonl").write_text(f"{head}\n{line}\n{entry}\n")
    with pytest.raises(ValueError, match=rf"changes\.jsonl.*{cause}"):
        load_pipeline(str(shop))


def test_saving_folds_the_journal_in_and_saving_one_part_keeps_it(shop):
    unchanged = load_pipeline(str(shop))
    write(shop, priced(1))
    unchanged.tokenizer.save_pretrained(shop)
    assert (shop / "changes.jsonl").exists()
    load_pipeline(str(shop)).save_pretrained(shop)
    assert not (shop / "changes.jsonl").exists() and price(shop) == 1


def test_publishing_sends_the_changes_inside_the_checkpoint(shop, logged_in):
    write(shop, priced(1))
    assert main(["publish", str(shop), "org/name"]) == 0
    files = logged_in.files["org/name"]
    fields = {id_: fields for id_, *_, fields in json.loads(files["catalogue.json"])["items"]}
    assert fields["d1"]["price"] == 1 and "changes.jsonl" not in files


def test_training_again_on_the_same_data_drops_the_journal(shop, shop_checkpoint):
    write(shop, priced(1))
    assert main(["train", "--data_dir", str(shop_checkpoint.parent), "--output_dir", str(shop), "--overwrite"]) == 0
    assert price(shop) == 320 and not (shop / "changes.jsonl").exists()


def test_a_checkpoint_that_is_copied_over_the_folder_gets_none_of_its_changes(shop, trained_on, shop_table, caplog):
    with open_journal(shop) as journal:
        served = load_pipeline(str(shop))
        change_durably(served, journal, *priced(1))
        shutil.copytree(trained_on(shop_table.replace("320", "330")), shop, dirs_exist_ok=True)
        with pytest.raises(OSError, match="has been replaced"):
            change_durably(served, journal, *priced(2))
    assert price(shop) == 330 and "is not applied" in caplog.text
    write(shop, priced(3, "d2"))
    assert (price(shop), price(shop, "d2")) == (330, 3) and len(list(shop.glob("changes.*.jsonl"))) == 1


def test_an_edited_setting_keeps_the_changes_and_a_private_checkpoint_has_a_private_journal(shop):
    (config := shop / "config.json").chmod(0o600)
    write(shop, priced(1))
    config.write_text(json.dumps(json.loads(config.read_text()) | {"note": "mine"}))
    assert price(shop) == 1 and (shop / "changes.jsonl").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("format_", [1, 2, 3])
def test_a_checkpoint_of_an_earlier_format_takes_changes(root, tmp_path, format_):
    folder = shutil.copytree(root / f"tests/checkpoints/format-{format_}/sample-tscrkg-plus", tmp_path / "old")
    served = write(folder, ([{"id": "n", "title": "Quokka Quest"}], []), ([], ["1"]))
    assert facts(load_pipeline(str(folder))) == facts(served) and not served.item("1")["available"]
