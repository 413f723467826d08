"""The small folders here are model-written to CRSLab's documented format."""

import json
import logging
import shutil

import pytest

from datasets_scripts import fit_tokenizer, load_corpus
from datasets_scripts.corpus import iter_dialogues
from datasets_scripts.readers import tg_redial
from tscr.cli import main

ENTITIES = {"": 1, "大鱼（2003年美国电影）": 4, "1292052": 9, "蒂姆·波顿": 20, "剪刀手爱德华": 31}
EDGES = "大鱼（2003年美国电影）\t导演\t蒂姆·波顿\n剪刀手爱德华\t导演\t蒂姆·波顿\n"
EDGES += "剪刀手爱德华\t主演\t约翰尼·德普\n1292052\t别名\t\n"


def dialogues(first, count, turns="messages", films="movie"):
    def said(role, text, *names):
        return {"role": role, "text": text.split(), films: names, "entity": ["无"], "target": ["剪刀手爱德华"]}

    return json.dumps(
        [
            {
                "conv_id": number,
                turns: [
                    said("Seeker", f"第 {number} 次 ， 我 喜欢 《 大鱼 》 。", "大鱼（2003年美国电影）"),
                    said("Recommender", "推荐 《 肖申克 的 救赎 》", "1292052", "无名"),
                ],
            }
            for number in range(first, first + count)
        ]
    )


@pytest.fixture
def folder(tmp_path):
    files = {
        "train_data.json": dialogues(0, 12),
        "valid_data.json": dialogues(12, 3),
        "test_data.json": dialogues(15, 3),
        "entity2id.json": json.dumps(ENTITIES),
        "movie_ids.json": "[31, 4, 9, 77]",
        "cn-dbpedia.txt": EDGES,
        "hownet.txt": "a\tb\tc\n",
    }
    (tmp_path / "data").mkdir()
    for name, text in files.items():
        (tmp_path / "data" / name).write_text(text, encoding="utf-8")
    return tmp_path / "data"


def named_edges(corpus):
    names = [*(item.id for item in corpus.catalogue), *corpus.graph.entities]
    return {(names[head], corpus.graph.relations[kind], names[tail]) for head, kind, tail in corpus.graph.edges}


def test_ids_with_gaps_and_missing_names_are_read_and_reported(folder, caplog):
    with caplog.at_level(logging.INFO, "datasets_scripts"):
        corpus = load_corpus("tg-redial", folder)
    assert [(item.id, item.title) for item in corpus.catalogue] == [
        ("31", "剪刀手爱德华"),
        ("4", "大鱼 (2003)"),
        ("9", "肖申克的救赎"),
        ("77", "77"),
    ]
    assert named_edges(corpus) == {
        ("4", "导演", "蒂姆·波顿"),
        ("31", "导演", "蒂姆·波顿"),
        ("31", "主演", "约翰尼·德普"),
    }
    assert [(*message[:3], labels) for message, labels in next(iter_dialogues(corpus.dialogues["train"]))] == [
        ("user", "第0次，我喜欢《大鱼》。", ("4",), ["4"]),
        ("assistant", "推荐《肖申克的救赎》", ("9",), ["9"]),
    ]
    assert "'无名'" in caplog.text and "from line 4 on" in caplog.text


def test_either_layout_gives_the_same_dialogues(folder):
    before = load_corpus(data_dir=folder).dialogues["train"].to_list()
    (folder / "train_data.json").write_text(dialogues(0, 12, "dialog", "movies"))
    assert load_corpus(data_dir=folder).dialogues["train"].to_list() == before


def test_a_folder_that_is_not_the_named_dataset_is_not_reported_as_it(folder):
    assert [load_corpus(name, folder).name for name in ("tg-redial", "redial")] == ["tg-redial", "data"]


def test_a_title_comes_from_the_training_split_alone(folder):
    (folder / "train_data.json").write_text(dialogues(0, 12).replace("1292052", "x"))
    assert load_corpus(data_dir=folder).catalogue[2].title == "1292052"


def test_a_json_graph_is_read_by_number(folder):
    (folder / "cn-dbpedia.txt").unlink()
    (folder / "dbpedia_subkg.json").write_text(json.dumps({"4": [[0, 20], [69, 31], [0, 500]]}))
    assert named_edges(load_corpus(data_dir=folder)) == {("4", "0", "蒂姆·波顿"), ("4", "69", "31"), ("4", "0", "#500")}
    (folder / "relation2id.json").write_text('{"director": 0}')
    assert ("4", "director", "蒂姆·波顿") in named_edges(load_corpus(data_dir=folder))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("movie_ids.json", '{"a": 1}', "not a list of the items' numbers"),
        ("entity2id.json", "[1]", "not an object from names"),
        ("test_data.json", '[\n{"conv_id": 1}]', "test_data.json, line 2: this is not a CRSLab dialogue"),
        ("test_data.json", dialogues(0, 1).replace("Seeker", "Guest"), "the role 'guest'"),
        ("test_data.json", "[]", "too few dialogues"),
        ("cn-dbpedia.txt", "a b c", "cn-dbpedia.txt, line 1: an edge needs"),
        ("entity_subkg.json", "[1]", "not a graph of numbers"),
    ],
)
def test_a_broken_file_is_named(folder, name, text, message):
    (folder / name).write_text(text)
    with pytest.raises(ValueError, match=message):
        load_corpus(data_dir=folder)


@pytest.mark.parametrize("recipe", ["tscr", "tscrkg", "tscrkg-plus", "tscrkg-plus-text"])
def test_tg_redial_downloads_and_trains_every_recipe(folder, serve_sources, encoder_dir, tmp_path, capsys, recipe):
    serve_sources(tg_redial, folder)
    quicker = {"tscrkg": ["--rgcn_steps", "2"], "tscrkg-plus-text": ["--sentence_encoder", str(encoder_dir)]}
    options = ["--dataset", "tg-redial", "--cache_dir", str(tmp_path / "cache"), "--recipe", recipe]
    assert main(["train", *options, *quicker.get(recipe, []), "--output_dir", str(tmp_path / "run")]) == 0
    capsys.readouterr()
    assert main(["recommend", str(tmp_path / "run"), "我喜欢《大鱼》", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["title"] == "肖申克的救赎"


def test_the_real_redial_files_in_this_format(redial_dir, tmp_path):
    for name in ("entity2id.json", "movie_ids.json", "dbpedia_subkg.json"):
        shutil.copy(redial_dir / name, tmp_path)
    shutil.copy(redial_dir / "valid_data.json", tmp_path / "train_data.json")
    corpus = load_corpus(data_dir=tmp_path)
    assert (corpus.dialogues.num_rows, len(corpus.catalogue)) == ({"train": 811, "validation": 90}, 6924)
    assert "starring" in corpus.graph.relations
    turns = [turn for split in corpus.dialogues.values() for turns in iter_dialogues(split) for turn in turns]
    records = json.loads((tmp_path / "train_data.json").read_text())
    assert [len(turn.labels) for turn in turns] == [len({*x["movies"]}) for r in records for x in r["dialog"]]
    marked = [f"@{id_}" in turn.message.content for turn in turns for id_ in turn.labels]
    assert sum(marked) > 0.97 * len(marked)
    assert fit_tokenizer(corpus).mentions("I loved Toy Story 2")[0].entity == "Toy Story 2"


def test_the_real_tg_redial_vocabulary(redial_dir, folder):
    for name in ("entity2id.json", "movie_ids.json"):
        shutil.copy(redial_dir.parent / "tg-redial" / name, folder)
    corpus = load_corpus("tg-redial", folder)
    assert len({item.id for item in corpus.catalogue}) == 33_834
    assert [x.entity for x in fit_tokenizer(corpus).mentions("想看1939年的《午夜》")] == ["午夜 (1939)"]
