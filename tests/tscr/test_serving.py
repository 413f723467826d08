import io
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from selenium import webdriver
from selenium.webdriver.support.ui import WebDriverWait

from tscr.checkpoint import load_pipeline
from tscr.cli import main

TRAP = "<img src=x onerror=document.title=1> **bold** $$x$$"


@pytest.fixture(scope="module")
def served(plus_checkpoint, tmp_path_factory):
    recommend, folder = load_pipeline(str(plus_checkpoint)), tmp_path_factory.mktemp("served")
    recommend.add_items([{"id": "trap", "title": TRAP, "starring": "Zed Newcomer", "genre": "western"}])
    recommend.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def url(served):
    command = [sys.executable, "-m", "tscr", "serve", str(served), "--port", "0", "--top_k", "12"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[0] for line in server.stderr if (found := re.search(r"http://[\d.]+:\d+", line)))
        finally:
            server.kill()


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


def test_32_clients_get_the_answers_that_one_gets(client):
    def ask(number):
        return client.post("/recommend", json={"messages": f"I loved @{number}, no war"}).raise_for_status().json()

    with ThreadPoolExecutor(32) as clients:
        assert list(clients.map(ask, range(1, 129))) == list(map(ask, range(1, 129)))


@pytest.mark.skipif(not shutil.which("chromedriver"), reason="Chromium and ChromeDriver are not on PATH")
def test_the_page_shows_what_was_understood_and_why_as_text_and_asks_no_other_host(url):
    options = webdriver.ChromeOptions()
    flags = ["headless", "disable-gpu", "disable-background-networking", "disable-component-update"]
    flags += ["window-size=1300,1500", "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    for flag in flags + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        wait = WebDriverWait(browser, 60)

        def shows(selector, text):
            read = "return document.querySelector(arguments[0])?.textContent ?? ''"
            return wait.until(lambda _: text in browser.execute_script(read, selector))

        browser.get(url)
        box = wait.until(lambda _: browser.find_element("css selector", "#say textarea, #say input"))
        box.send_keys("<b id=mine>Zed Newcomer</b> in a western, no drama or action\n")
        assert shows("#understood", "dislikes drama") and shows("#understood", "<b id=mine>")
        assert shows("#items", "stars Zed Newcomer, named in the chat") and shows("#items", TRAP)
        assert shows("[role=log]", TRAP) and shows("[role=log]", "<b id=mine>")
        assert not browser.find_elements("css selector", "#mine, img[src=x]") and browser.title == "TSCR"
        log = "".join(entry["message"] for entry in browser.get_log("performance"))
    assert set(re.findall(r'"url":"(https?://[^/"]+)', log)) == {url}


def test_the_terminal_chat_remembers_and_never_repeats_until_it_starts_again(served, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("no horror\n\nAlien\n/new\nno horror\n/quit\nJaws\n"))
    assert main(["chat", str(served), "--top_k", "3"]) == 0
    first, second, again = capsys.readouterr().out.strip().split("\n\n")
    assert first == again and first.startswith("Understood: horror (negative)\n 1. ")
    titles = [re.findall(r"\d\. (.*)  \[", turn) for turn in (first, second)]
    recommend = load_pipeline(str(served))
    allowed = [item["title"] for item in recommend("no horror. Alien", top_k=301)]
    assert len({*titles[0], *titles[1]}) == 6 and set(titles[1]) <= set(allowed)
