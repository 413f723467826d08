import io
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2
import pytest
from fastapi.testclient import TestClient
from selenium import webdriver
from selenium.webdriver.support.ui import WebDriverWait

from tscr.checkpoints.folder import load_pipeline
from tscr.cli import main
from tscr.serving.server import create_app

pytestmark = pytest.mark.slow

TRAP = "<img src=x onerror=document.title=1> **bold** $$x$$"


@pytest.fixture(scope="module")
def served(plus_checkpoint, tmp_path_factory):
    recommend, folder = load_pipeline(str(plus_checkpoint)), tmp_path_factory.mktemp("served")
    recommend.add_items([{"id": "trap", "title": TRAP, "starring": "Zed Newcomer", "genre": "western"}])
    recommend.save_pretrained(folder)
    return folder


@contextmanager
def serving(served):
    command = [sys.executable, "-m", "tscr", "serve", str(served), "--port", "0", "--top_k", "12"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server, next(found[0] for line in server.stderr if (found := re.search(r"http://[\d.]+:\d+", line)))
        finally:
            server.kill()


@pytest.fixture(scope="module")
def url(served):
    with serving(served) as (_, address):
        yield address


@pytest.fixture(scope="module")
def client(url):
    with httpx2.Client(base_url=url, trust_env=False, timeout=60) as client:
        yield client


def test_it_listens_on_loopback_with_a_health_check_and_docs(url, client):
    assert url.startswith("http://127.0.0.1:")
    assert client.get("/health").json() == {"status": "ok", "items": 301}
    assert set(client.get("/openapi.json").json()["paths"]) == {"/health", "/recommend"}
    assert "swagger" in client.get("/docs").text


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
def test_a_bad_request_gets_a_clear_refusal(client, body, status, message):
    answer = client.post("/recommend", content=body, headers={"Content-Type": "application/json"})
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


def test_the_schema_and_the_docs_give_the_same_status_codes(client, root):
    declared = client.get("/openapi.json").json()["paths"]["/recommend"]["post"]["responses"]
    documented = re.findall(r"^\| (\d{3}) \|", (root / "docs" / "serving.md").read_text(), re.M)
    assert sorted(declared) == documented == ["200", "413", "422", "503"]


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


@pytest.fixture
def browser():
    if not shutil.which("chromedriver"):
        pytest.skip("Chromium and ChromeDriver are not on PATH")
    options = webdriver.ChromeOptions()
    flags = ["headless", "disable-gpu", "disable-background-networking", "disable-component-update"]
    flags += ["window-size=1300,1500", "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    for flag in flags + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        yield browser


def shows(browser, selector, text):
    read = "return document.querySelector(arguments[0])?.textContent ?? ''"
    return WebDriverWait(browser, 60).until(lambda _: text in browser.execute_script(read, selector))


def say(browser, url, text):
    browser.get(url)
    box = WebDriverWait(browser, 60).until(lambda _: browser.find_element("css selector", "#say textarea, #say input"))
    box.send_keys(f"{text}\n")


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 0)])
def test_a_signal_stops_the_server_while_a_tab_is_open(browser, served, stop, status):
    with serving(served) as (server, address):
        say(browser, address, "no horror")
        assert shows(browser, "#understood", "dislikes horror")
        server.send_signal(stop)
        assert server.wait(60) == status
        assert "Traceback" not in server.stderr.read()


def test_the_page_shows_what_was_understood_and_why_as_text_and_asks_no_other_host(browser, url):
    say(browser, url, "<b id=mine>Zed Newcomer</b> in a western, no drama or action")
    for selector, texts in [
        ("#understood", ["dislikes drama", "<b id=mine>"]),
        ("#items", ["stars Zed Newcomer, named in the chat", TRAP]),
        ("[role=log]", [TRAP, "<b id=mine>"]),
    ]:
        assert all(shows(browser, selector, text) for text in texts)
    assert not browser.find_elements("css selector", "#mine, img[src=x]") and browser.title == "TSCR"
    log = "".join(entry["message"] for entry in browser.get_log("performance"))
    assert set(re.findall(r'"url":"(https?://[^/"]+)', log)) == {url}


def test_the_terminal_chat_remembers_and_never_repeats_until_it_starts_again(served, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("no horror\n\nAlien\n/new\nno horror\n/quit\nJaws\n"))
    assert main(["chat", str(served), "--top_k", "3"]) == 0
    first, second, again = capsys.readouterr().out.strip().split("\n\n")
    assert first == again and first.startswith("Understood: horror (negative)\nLimits: genre not horror\n 1. ")
    titles = [re.findall(r"\d\. (.*)  \[", turn) for turn in (first, second)]
    recommend = load_pipeline(str(served))
    allowed = [item["title"] for item in recommend("no horror. Alien", top_k=301)]
    assert len({*titles[0], *titles[1]}) == 6 and set(titles[1]) <= set(allowed)
