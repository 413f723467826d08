import errno
import json
import os
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import httpx2
import pytest
from fastapi.testclient import TestClient

from modeling_tscr.checkpoint_journal import open_journal
from tscr.checkpoints.folder import load_pipeline
from tscr.cli import main
from tscr.serving.server import create_app
from tscr.serving.writes import Writes

TOKEN = "made-up-for-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
CHEAPER = [{"id": "d1", "price": 10}]


@pytest.fixture
def owner(shop):
    with open_journal(shop) as journal:
        app = create_app(load_pipeline(str(shop)), origins=["https://shop.example"], writes=Writes(TOKEN, journal))
        with TestClient(app, headers=BEARER) as client:
            yield client


def offered(client):
    found = client.post("/recommend", json={"messages": "furniture", "top_k": 99}).json()["recommendations"]
    return {item["id"]: item["fields"] for item in found}


def stored(folder):
    return {item["id"]: item["fields"] for item in load_pipeline(str(folder))("furniture", top_k=99)}


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_change_holds_at_the_next_request_and_on_the_disk(owner, shop, wrapped):
    rows = [*CHEAPER, {"id": "d2", "stock": 0}, {"id": "n1", "title": "Pine stool", "price": 25}]
    assert owner.patch("/items", json={"items": rows} if wrapped else rows).json() == {"updated": 3}
    now = offered(owner)
    assert now["d1"]["price"] == 10 and "d2" not in now and now["n1"] == {"price": 25}
    assert stored(shop) == now


def test_a_removed_item_is_not_offered_until_a_row_brings_it_back(owner, shop):
    id_ = "t/1 é?"
    for path in (quote(id_), quote(id_, safe="")):
        assert owner.delete(f"/items/{path}").json() == {"removed": id_}
    assert id_ not in offered(owner) | stored(shop) and owner.get("/health").json()["items"] == 7
    assert owner.post("/chat", json={"messages": "a table", "exclude": [id_]}).status_code == 200
    owner.patch("/items", json=[{"id": id_}]).raise_for_status()
    assert id_ in offered(owner).keys() & stored(shop).keys()
    assert owner.delete("/items/nope").status_code == 404


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('{"id": "d2", "price": "call us"}', "Row 2"),
        ('{"id": "nope", "price": 5}', "Row 2"),
        ('{"price": 5}', "Row 2"),
        ('{"id": "d2", "colour": {"a": 1}}', "Row 2"),
        ('{"id": "d2", "width": NaN}', "NaN"),
        ('{"id": "d2", "width": 1e999}', "infinite"),
        ('{"id": "d2", "title": "\\ud83d"}', "surrogate"),
        ("7", "items.1"),
    ],
)
def test_a_bad_row_changes_nothing(owner, shop, row, cause):
    before, body = offered(owner), f"[{json.dumps(CHEAPER[0])}, {row}]"
    answer = owner.patch("/items", content=body, headers={"Content-Type": "application/json"})
    assert answer.status_code == 422 and cause in answer.json()["detail"]
    assert offered(owner) == before and not (shop / "changes.jsonl").exists()


def test_a_removal_that_is_refused_for_its_size_removes_nothing(owner):
    assert owner.request("DELETE", "/items/d1", content=b" " * 1_000_001).status_code == 413
    assert "d1" in offered(owner)


def test_a_change_that_cannot_be_written_is_not_made(owner, shop, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    owner.patch("/items", json=CHEAPER).raise_for_status()
    before = offered(owner)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail)
        answer = owner.delete("/items/d2")
    assert answer.status_code == 503 and "No space left" in answer.json()["detail"]
    assert offered(owner) == stored(shop) == before
    owner.delete("/items/d3").raise_for_status()
    assert stored(shop).keys() == before.keys() - {"d3"}


@pytest.mark.parametrize(
    "header", ["", "Bearer ", "Bearer wrong", f"Bearer {TOKEN}x", f"Basic {TOKEN}", b"Bearer \xe9"]
)
def test_a_write_without_the_token_is_refused(owner, header):
    before, headers = offered(owner), {"Authorization": header}
    for answer in (owner.patch("/items", json=CHEAPER, headers=headers), owner.delete("/items/d1", headers=headers)):
        assert (answer.status_code, answer.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert TOKEN not in answer.text
    assert offered(owner) == before and TOKEN not in owner.get("/openapi.json").text


def test_an_allowed_site_may_read_but_never_write(owner):
    def may(method, path, headers="content-type", origin="https://shop.example"):
        asked = {"Origin": origin, "Access-Control-Request-Method": method, "Access-Control-Request-Headers": headers}
        return owner.options(path, headers=asked).status_code == 200

    assert may("POST", "/chat") and may("GET", "/catalogue") and not may("POST", "/chat", origin="https://a.example")
    assert not (may("PATCH", "/items") or may("DELETE", "/items/d1") or may("POST", "/chat", "authorization"))
    answer = owner.post("/chat", content=b" " * 1_000_001, headers={"Origin": "https://shop.example"})
    assert (answer.status_code, answer.headers["Access-Control-Allow-Origin"]) == (413, "https://shop.example")


@pytest.mark.slow
def test_an_empty_token_leaves_writes_off_and_the_folder_untouched(shop, serving, monkeypatch):
    monkeypatch.setenv("TSCR_TOKEN", " ")
    before = set(shop.iterdir())
    with serving(shop) as (_, url), httpx2.Client(base_url=url, trust_env=False, timeout=60) as client:
        for header in ("Bearer", BEARER["Authorization"]):
            answer = client.patch("/items", json=CHEAPER, headers={"Authorization": header})
            assert answer.status_code == 403 and "TSCR_TOKEN" in answer.json()["detail"]
        assert client.delete("/items/d1").status_code == 403
        assert set(shop.iterdir()) == before


@pytest.mark.slow
def test_what_was_acknowledged_survives_a_kill_and_no_other_writer_gets_in(shop, serving, monkeypatch, capsys):
    (file := shop.parent / "token").write_text(f"{TOKEN}\n")
    with (
        serving(shop, "--token_file", str(file)) as (server, url),
        httpx2.Client(base_url=url, headers=BEARER, trust_env=False, timeout=60) as client,
        ThreadPoolExecutor(4) as clients,
    ):
        with pytest.raises(ValueError, match="being written by another process"):
            load_pipeline(str(shop)).save_pretrained(shop)
        others = [["serve", shop, "--token_file", file], ["update", shop, "items.csv"]]
        for command in (*others, ["train", "--output_dir", shop, "--overwrite"]):
            assert main(list(map(str, command))) == 1 and "being written by another" in capsys.readouterr().err
        client.delete("/items/s1").raise_for_status()

        def add(number):
            try:
                client.patch("/items", json=[{"id": f"n{number}", "title": f"Stool {number}"}]).raise_for_status()
            except httpx2.TransportError:
                return None
            if number == 20:
                server.kill()
            return f"n{number}"

        acknowledged = set(filter(None, clients.map(add, range(60))))
        server.wait(60)
        assert TOKEN not in server.stderr.read()

    monkeypatch.setenv("TSCR_TOKEN", TOKEN)
    with serving(shop) as (_, url), httpx2.Client(base_url=url, headers=BEARER, trust_env=False, timeout=60) as client:
        client.patch("/items", json=CHEAPER).raise_for_status()
        now = offered(client)
    assert 17 < len(acknowledged) < 60 and acknowledged <= now.keys() and "s1" not in now
    assert stored(shop) == now and not any(TOKEN.encode() in x.read_bytes() for x in shop.iterdir())


@pytest.mark.parametrize(
    ("token", "arguments", "cause"),
    [
        (TOKEN, "org/name", "not a checkpoint's folder"),
        (f"{TOKEN} é", "{shop}", "ASCII"),
        ("", f"{{shop}} --token {TOKEN}", "never an argument"),
        (TOKEN, f"{{shop}} --token_file {os.devnull}", "is empty"),
        ("", "{shop} --allow_origin shop.example", "not an origin"),
        ("", "{shop} --allow_origin https://shop.example/chat", "not an origin"),
    ],
)
def test_a_mistake_stops_the_server_at_its_start(shop, monkeypatch, capsys, token, arguments, cause):
    monkeypatch.setenv("TSCR_TOKEN", token)
    assert main(["serve", *(word.format(shop=shop) for word in arguments.split())]) == 1
    said = capsys.readouterr().err
    assert cause in said and TOKEN not in said


def test_a_folder_that_cannot_be_written_takes_no_token(shop, monkeypatch, capsys):
    def refuse(**_):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setenv("TSCR_TOKEN", TOKEN)
    monkeypatch.setattr("tempfile.TemporaryFile", refuse)
    assert main(["serve", str(shop)]) == 1
    assert "(Read-only file system). Copy the checkpoint" in capsys.readouterr().err
