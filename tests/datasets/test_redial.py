import zipfile

import pytest

from datasets_scripts import load_corpus
from datasets_scripts.readers import redial
from datasets_scripts.readers.download import git_blob_sha1
from datasets_scripts.readers.redial_records import without_contradictions
from modeling_tscr import Item


def triples(corpus):
    names = [*(item.id for item in corpus.catalogue), *corpus.graph.entities]
    return {(names[head], corpus.graph.relations[kind], names[tail]) for head, kind, tail in corpus.graph.edges}


def test_the_files_become_one_corpus(redial_files):
    corpus = load_corpus("redial", redial_files)
    assert [item.title for item in corpus.catalogue] == ["Alien (1979)", "Aliens (1986)", "Heat"]
    assert {name: list(split["id"])[-2:] for name, split in corpus.dialogues.items()} == {
        "train": ["16", "17"],
        "validation": ["18", "19"],
        "test": ["20"],
    }
    assert corpus.dialogues["train"][0]["messages"] == [
        {"role": "user", "content": "I liked @11, and Heat", "items": None, "labels": ["11"]},
        {"role": "assistant", "content": "Try @22 or @22 or @99", "items": None, "labels": ["22"]},
    ]


def test_people_merge_by_name_and_self_loops_go(redial_files):
    assert triples(load_corpus("redial", redial_files)) == {
        ("11", "starring", "Sigourney Weaver"),
        ("11", "director", "Ridley Scott"),
        ("11", "genre", "horror"),
        ("11", "decade", "1970s"),
        ("22", "starring", "Sigourney Weaver"),
        ("22", "starring", "Michael Biehn (actor)"),
        ("22", "decade", "1980s"),
        ("Sigourney Weaver", "105", "New York"),
    }


def test_a_missing_file_is_named_with_its_address(redial_files):
    (redial_files / "id2info.json").unlink()
    with pytest.raises(ValueError, match=r"no id2info\.json\. Download it from https://"):
        load_corpus("redial", redial_files)


@pytest.fixture
def requests_served(redial_files, serve_sources):
    with zipfile.ZipFile(redial_files / "redial_dataset.zip", "w") as archive:
        for name in ("train_data.jsonl", "test_data.jsonl"):
            archive.write(redial_files / name, name)
    return serve_sources(redial, redial_files)


def test_files_are_downloaded_once_and_again_only_if_damaged(requests_served, redial_files, tmp_path, capsys):
    downloaded, local = load_corpus("redial", cache_dir=tmp_path / "cache"), load_corpus("redial", redial_files)
    assert triples(downloaded) == triples(local)
    assert downloaded.dialogues["train"].to_list() == local.dialogues["train"].to_list()
    assert len(requests_served) == 6
    assert "100%" in capsys.readouterr().err

    (tmp_path / "cache" / "redial" / "movie_ids.json").write_text("[")
    load_corpus("redial", cache_dir=tmp_path / "cache")
    assert requests_served[6:] == ["/movie_ids.json"]


@pytest.mark.parametrize(("served", "cause"), [(None, "404"), ("<html>Sign in", "13 bytes came back.*<html>Sign in")])
def test_a_bad_download_says_what_came_back_and_is_not_kept(requests_served, redial_files, tmp_path, served, cause):
    (redial_files / "entity2id.json").unlink()
    if served:
        (redial_files / "entity2id.json").write_text(served)
    with pytest.raises(OSError, match=rf"(?s)entity2id\.json.*{cause}.*--data_dir.*id2info\.json"):
        load_corpus("redial", cache_dir=tmp_path / "cache")
    kept = {file.name for file in (tmp_path / "cache" / "redial").iterdir()}
    assert kept == {"redial_dataset.zip", "movies_with_mentions.csv"}


def test_the_pinned_ids_are_those_of_the_real_files(redial_dir):
    for source in redial.SOURCES[1:]:
        assert git_blob_sha1((redial_dir / source.name).read_bytes()) == source.git_blob_sha1


def test_a_record_of_another_film_and_the_credits_of_a_whole_series_are_dropped():
    items = [
        Item(str(n), title) for n, title in enumerate(["Mob (1990)", "It (1990)", "Bat (1989)", "Fog (1980)", "Mob"])
    ]
    mob = {"imdb_id": "1", "director": ["Ann M. Lee"]}
    records = {"0": mob, "1": mob, "2": {"director": ["Tim Ray"]}, "3": {"director": ["Bo Day"]}, "4": mob}
    series = [(2, "director", "Tim Ray"), (2, "director", "Joe Kay"), *((2, "starring", f"A {n}") for n in range(13))]
    others = [(0, "director", "Lee Ann"), (3, "director", "Jo Fox"), (2, "distributor", "Studio")]
    kept, edges = without_contradictions(items, records, [*series, *others])
    assert (list(kept), edges) == (["0", "2", "4"], others)
