import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import httpx2
import pytest
from selenium import webdriver

from tscr.checkpoints.folder import load_pipeline

TRAP = "<img src=x onerror=document.title=1> **bold** $$x$$"


@pytest.fixture(scope="session")
def served(plus_checkpoint, tmp_path_factory):
    recommend, folder = load_pipeline(str(plus_checkpoint)), tmp_path_factory.mktemp("served")
    recommend.add_items([{"id": "trap", "title": TRAP, "starring": "Zed Newcomer", "genre": "western"}])
    recommend.save_pretrained(folder)
    return folder


@contextmanager
def _serving(checkpoint, *options):
    command = [sys.executable, "-m", "tscr", "serve", str(checkpoint), "--port", "0", "--top_k", "12", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server, next(found[0] for line in server.stderr if (found := re.search(r"http://[\d.]+:\d+", line)))
        finally:
            server.kill()


@pytest.fixture(scope="session")
def serving():
    """`with serving(checkpoint, *options) as (process, address)` runs `tscr serve`. A later option wins."""
    return _serving


@pytest.fixture(scope="module")
def url(served, serving):
    with serving(served) as (_, address):
        yield address


@pytest.fixture(scope="module")
def client(url):
    with httpx2.Client(base_url=url, trust_env=False, timeout=60) as client:
        yield client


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
