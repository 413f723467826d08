import io
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from fastapi.testclient import TestClient

from tscr.checkpoints.folder import load_pipeline
from tscr.cli import main
from tscr.serving.server import create_app

pytestmark = pytest.mark.slow


def test_it_listens_on_loopback_with_a_health_check(url, client):
    assert url.startswith("http://127.0.0.1:")
    assert client.get("/health").json() == {"status": "ok", "items": 301}


def test_the_catalogue_is_described_as_by_the_pipeline(client, served):
    assert client.get("/catalogue").json() == load_pipeline(str(served)).overview()


@pytest.mark.parametrize("path", ["/chat", "/recommend"])
def test_half_an_emoji_is_no_error(client, path):
    body = '{"messages": "a comedy under 5 \\ud83d kg, not \\ud83d"}'
    assert client.post(path, content=body, headers={"Content-Type": "application/json"}).status_code == 200


def test_the_api_gives_the_pipelines_answer_and_what_was_understood(client, served):
    answer = client.post("/recommend", json={"messages": "no horror", "top_k": 3}).json()
    assert answer["recommendations"] == load_pipeline(str(served))("no horror", top_k=3)
    assert answer["mentions"] == [
        {"message": 0, "span": [3, 9], "entity": "horror", "item_id": None, "polarity": "negative"}
    ]


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ('{"messages": []}', 422, "empty"),
        ('{"messages": [{"role": "bot", "content": "Hi"}]}', 422, "Unknown role"),
        ('{"messages": "Hi", "top_k": 0}', 422, "top_k"),
        ('{"messages": "Hi", "top_k": NaN}', 422, "top_k"),
        ('{"messages": "Hi", "topk": 3}', 422, "topk"),
        ('{"messages": "Hi", "exclude": ["\\ud83d"]}', 422, "xclude|Unknown item"),
        ('{"messages": ', 422, "JSON"),
        pytest.param('{"messages": "%s"}' % ("a" * 1_000_000), 413, "Too Large", id="too large"),
    ],
)
@pytest.mark.parametrize("path", ["/chat", "/recommend"])
def test_a_bad_request_gets_a_clear_refusal(client, path, body, status, message):
    answer = client.post(path, content=body, headers={"Content-Type": "application/json"})
    assert answer.status_code == status
    assert re.search(message, answer.text)


@pytest.mark.parametrize(
    "body",
    [
        {"messages": [0] * 450_000},
        {"messages": [{}] * 300_000},
        {"messages": "Hi", "exclude": [[]] * 300_000},
        {"messages": "Hi"} | dict.fromkeys(map(str, range(80_000)), 0),
    ],
    ids=["numbers", "objects", "lists", "keys"],
)
def test_a_megabyte_of_junk_gets_a_short_refusal(client, body):
    answer = client.post("/recommend", json=body)
    assert answer.status_code == 422 and len(answer.content) < 600


def test_a_body_of_no_stated_length_is_held_to_the_same_limit(client):
    chunks = (b" " * 100_000 for _ in range(11))
    assert client.post("/recommend", content=chunks, headers={"Content-Type": "application/json"}).status_code == 413


def test_the_health_check_is_answered_while_a_request_is_being_scored(served, monkeypatch):
    recommend, scoring, released = load_pipeline(str(served)), threading.Event(), threading.Event()
    forward = recommend.forward
    monkeypatch.setattr(
        recommend, "forward", lambda *args, **kwargs: (scoring.set(), released.wait(60), forward(*args, **kwargs))[2]
    )
    with TestClient(create_app(recommend)) as client, ThreadPoolExecutor(1) as pool:
        slow = pool.submit(client.post, "/recommend", json={"messages": "Hi"})
        assert scoring.wait(60) and client.get("/health").status_code == 200 and not slow.done()
        released.set()
        assert slow.result().status_code == 200


def test_32_clients_get_the_answers_that_one_gets(client):
    def ask(number):
        return client.post("/recommend", json={"messages": f"I loved @{number}, no war"}).raise_for_status().json()

    with ThreadPoolExecutor(32) as clients:
        assert list(clients.map(ask, range(1, 129))) == list(map(ask, range(1, 129)))


def test_a_turn_is_the_pipelines_and_can_be_sent_back_whole(client, served):
    recommend, messages = load_pipeline(str(served)), [{"role": "user", "content": "a comedy"}]
    turn = client.post("/chat", json={"messages": messages}).json()
    assert turn == recommend.reply(messages, top_k=12) and len(turn["items"]) == 12
    messages += [turn, {"role": "user", "content": "no horror"}]
    assert client.post("/chat", json={"messages": messages, "top_k": 2}).json() == recommend.reply(messages, top_k=2)


def test_a_limit_is_dropped_by_its_key(client):
    said = {"role": "user", "content": "no horror"}
    turn = client.post("/chat", json={"messages": [said]}).json()
    (limit,), kept = turn["understood"]["limits"], {key: turn[key] for key in ("role", "content", "items", "status")}
    messages = [said, kept, {"role": "user", "content": "", "drop": [limit["key"]]}]
    assert client.post("/chat", json={"messages": messages}).json()["understood"]["limits"] == []


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 0)])
def test_a_signal_stops_the_server_while_a_connection_is_open(served, serving, stop, status):
    with serving(served) as (server, address), httpx2.Client(base_url=address, trust_env=False, timeout=60) as client:
        client.post("/chat", json={"messages": "no horror"}).raise_for_status()
        server.send_signal(stop)
        assert server.wait(60) == status
        assert "Traceback" not in server.stderr.read()


def test_the_terminal_prints_each_reply_and_remembers_until_it_starts_again(served, monkeypatch, capsys):
    recommend, messages = load_pipeline(str(served)), [{"role": "user", "content": "no horror"}]
    first = recommend.reply(messages, top_k=3)
    second = recommend.reply([*messages, first, {"role": "user", "content": "Alien"}], top_k=3)
    monkeypatch.setattr("sys.stdin", io.StringIO("no horror\n\nAlien\n/new\nno horror\n/quit\nJaws\n"))
    capsys.readouterr()
    assert main(["chat", str(served), "--top_k", "3"]) == 0
    assert capsys.readouterr().out == "".join(f"{turn['content']}\n\n" for turn in (first, second, first))
