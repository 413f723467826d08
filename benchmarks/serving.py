"""Times a chat and the writes over HTTP, and what a long journal adds to loading. It works on a copy of the checkpoint.

python benchmarks/serving.py CHECKPOINT
"""

import os
import secrets
import shutil
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
from latency import report, running

from modeling_tscr.checkpoint_journal import Entry, open_journal
from tscr.checkpoints.folder import load_pipeline
from tscr.reports import quieten_loading
from tscr.serving.tokens import VARIABLE

_JOURNAL = 10_000


def over_http(folder: Path, ids: list[str], column: str) -> None:
    token = os.environ[VARIABLE] = secrets.token_urlsafe()
    with (
        running([sys.executable, "-m", "tscr", "serve", str(folder), "--port", "0"], r"http://[\d.:]+") as url,
        httpx2.Client(
            base_url=url, headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60
        ) as client,
    ):

        def send(method: str, path: str, body: Any = None) -> Any:
            return client.request(method, path, json=body).raise_for_status().json()

        def chat(number: int, before: list[Any]) -> Any:
            said = {"role": "user", "content": f"{'what else?' if before else example}{'!' * number}"}
            return send("POST", "/chat", {"messages": [*before, said]})

        def price(number: int) -> Any:
            return send("PATCH", "/items", [{"id": ids[number % len(ids)], column: 2 + number}])

        def add(number: int) -> None:
            send("PATCH", "/items", [{"id": f"new-{number}", "title": f"New thing {number}"}])

        example = send("GET", "/catalogue")["examples"][0]
        messages = [{"role": "user", "content": example}, chat(0, [])]
        while len(messages) < 8:
            messages += [{"role": "user", "content": "what else?"}, chat(0, messages)]
        report("`POST /chat`, a first turn", partial(chat, before=[]), 100)
        report("`POST /chat`, a fifth turn", partial(chat, before=messages), 100)
        report("`PATCH /items`, one price", price, 100)
        report("That, and the next `POST /chat`", lambda number: (price(number + 101), chat(number, [])), 100)
        report("`PATCH /items`, one new item", add, 20)
        report("`DELETE /items/{id}`", lambda number: send("DELETE", f"/items/new-{number}"), 20)


def main(checkpoint: str) -> None:
    quieten_loading()
    with TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(checkpoint, Path(scratch, "copy")))
        tokenizer = load_pipeline(checkpoint).tokenizer
        ids, column = tokenizer.item_ids, tokenizer.reader.facets.price or "price"
        report("Loading, to the first answer", lambda _: load_pipeline(str(folder))("Hello"), 3)
        over_http(folder, ids, column)
        with open_journal(folder) as journal:
            for number in range(_JOURNAL):
                journal.append(Entry([{"id": ids[number % len(ids)], column: number}], []))
        report(f"Loading with a journal of {_JOURNAL:,} more prices", lambda _: load_pipeline(str(folder))("Hello"), 3)


if __name__ == "__main__":
    main(*sys.argv[1:])
