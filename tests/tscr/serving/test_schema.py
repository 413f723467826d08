"""The schema is true, its viewer works with no other host, and the docs' example runs on another site."""

import json
import re
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from selenium.webdriver.support.ui import WebDriverWait

from tscr.checkpoints.folder import load_pipeline
from tscr.serving import answers

pytestmark = pytest.mark.slow

# A schema cannot say which ids exist, or what a column holds, so data that fit it may still get 422.
CONFIG = """
[checks.positive_data_acceptance]
expected-statuses = [200, 404, 422]
"""


def test_schemathesis_finds_no_fault(shop, serving, tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("TSCR_TOKEN", "made-up")
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    options = ["--checks", "all", "--seed", "1", "--max-examples", "15", "--header", "Authorization: Bearer made-up"]
    with serving(shop) as (_, url):
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json", *options]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "Tested: 7" in done.stdout, done.stdout


@pytest.mark.parametrize(
    "text", ["a desk under 100, cheapest", "not red, washable", "between 100 and 300", "I love the Oak desk", "under 5"]
)
def test_the_schema_has_every_key_of_a_turn(shop_checkpoint, text):
    turn = load_pipeline(str(shop_checkpoint)).reply(text)
    assert answers.Turn.model_validate_json(json.dumps(turn), strict=True, extra="forbid").items == turn["items"]


def test_the_schema_and_the_docs_give_the_same_status_codes(client, root):
    paths = client.get("/openapi.json").json()["paths"]
    declared = {status for path in paths.values() for call in path.values() for status in call["responses"]}
    assert sorted(declared) == re.findall(r"^\| (\d{3}) \|", (root / "docs" / "serving.md").read_text(), re.M)


def found(browser, selector):
    return WebDriverWait(browser, 60).until(lambda _: browser.find_element("css selector", selector))


def test_the_viewer_tries_a_call_out_and_asks_no_other_host(browser, url):
    browser.get(f"{url}/docs")
    for button in (".opblock-summary-control", ".try-out__btn", ".execute"):
        found(browser, f"#operations-default-chat {button}").click()
    assert found(browser, ".live-responses-table tbody .response-col_status").text == "200"
    assert '"role": "assistant"' in found(browser, ".live-responses-table .highlight-code").text
    log = "".join(entry["message"] for entry in browser.get_log("performance"))
    assert set(re.findall(r'"url":"(https?://[^/"]+)', log)) == {url}
    assert not browser.find_elements("css selector", ".errors-wrapper")


@pytest.fixture
def site(tmp_path):
    """Serves the test's folder from an origin of its own."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_shops_page_of_the_docs_chats_only_if_its_origin_is_allowed(
    browser, root, site, tmp_path, shop, serving, url
):
    (page,) = re.findall(r"```html\n(.*?)```", (root / "docs" / "serving.md").read_text(), re.S)

    def open_page(name, server):
        (tmp_path / name).write_text(page.replace("https://chat.shop.example", server))
        browser.get(f"{site}/{name}")

    def reply_to(text):
        before = found(browser, "pre").text
        found(browser, "input").send_keys(f"{text}\n")
        return WebDriverWait(browser, 60).until(lambda _: (now := found(browser, "pre").text) != before and now)

    open_page("refused.html", url)
    assert "Failed to fetch" in reply_to("a desk")
    with serving(shop, "--allow_origin", f"{site}/", "--top_k", "1") as (_, address):
        open_page("allowed.html", address)
        assert "1. Folding desk" in reply_to("under 100")
        # The first message's limit still stands, so the page has sent it again.
        assert "1. " not in reply_to("only sofas")
