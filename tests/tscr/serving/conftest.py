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
from tscr.cli import main

TRAP = "<img src=x onerror=document.title=1> **bold** $$x$$"
# Model-written.
SHOP = """\
id,title,category,colour,price,washable,stock,description
s1,Linen sofa,Sofas,Grey,900,yes,3,A light sofa for three
s2,Leather sofa,Sofas,Black,2400,no,1,Soft hide on a frame of beech
s3,Corner sofa,Sofas,Blue|Grey,1500,yes,0,Fills a corner
d1,Oak desk,Desks,,320,no,8,Solid wood with two drawers
d2,Corner desk,Desks,Black,280,no,2,Room for two screens
d3,Folding desk,Desks,Red,90,no,5,Folds flat against a wall
t/1 é?,Coffee table,Tables,Black,120,no,4,Low and square
t2,Dining table,Tables,Grey,,no,6,Seats six
"""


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


@pytest.fixture(scope="session")
def shop_table():
    return SHOP


@pytest.fixture(scope="session")
def trained_on(tmp_path_factory):
    """Trains on the text of an items.csv, and gives the checkpoint's folder."""

    def train(table, *options):
        folder = tmp_path_factory.mktemp("shop")
        (folder / "items.csv").write_text(table, encoding="utf-8")
        assert main(["train", "--data_dir", str(folder), "--output_dir", str(folder / "run"), *options]) == 0
        return folder / "run"

    return train


@pytest.fixture(scope="session")
def shop_checkpoint(trained_on):
    return trained_on(SHOP)


@pytest.fixture
def shop(shop_checkpoint, tmp_path):
    """A copy of the shop's checkpoint, which a test may change."""
    return shutil.copytree(shop_checkpoint, tmp_path / "shop")
