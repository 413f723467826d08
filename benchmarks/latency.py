"""Times each feature through Python, the command and HTTP, on a small and a large input.

    python benchmarks/latency.py CHECKPOINT [DATA OPTIONS]

With the options that name its data, such as `--dataset redial`, the commands that read data are timed too.
"""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import httpx2

from tscr.checkpoints.folder import load_pipeline

_COMMAND = [sys.executable, "-m", "tscr"]
_LAUNCH = [sys.executable, "-m", "accelerate.commands.launch", str(Path(__file__).parent.parent / "train.py")]


def report(name: str, work: Callable[[int], object], repeats: int, warm_up: bool = True) -> None:
    """The median time of `work`, which gets a new number each time."""
    times = []
    for number in range(repeats + warm_up):
        start = time.perf_counter()
        work(number)
        times.append(time.perf_counter() - start)
    seconds = median(times[warm_up:])
    print(f"| {name} | {f'{seconds:.1f} s' if seconds >= 1 else f'{1000 * seconds:.1f} ms'} |", flush=True)


def command(name: str, *arguments: str, typed: str = "") -> None:
    def run(_: int) -> None:
        subprocess.run([*_COMMAND, *arguments], input=typed, text=True, capture_output=True, check=True)

    report(name, run, 1, warm_up=False)


@contextmanager
def running(arguments: list[str], until: str) -> Iterator[str]:
    """Start a command and give the first match of `until` on its standard error. Then end it, with its children."""
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            yield next(found[0] for line in process.stderr or () if (found := re.search(until, line)))
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def numbered(texts: list[str], number: int) -> list[str]:
    """Texts that no earlier call has had, since the linker remembers the last one's."""
    return [f"{text}{'!' * (number + 1)}" for text in texts]


def chat(texts: list[str], number: int) -> list[dict[str, str]]:
    return [{"role": "user", "content": text} for text in numbered(texts, number)]


def over_http(checkpoint: str, texts: list[str]) -> None:
    with (
        running([*_COMMAND, "serve", checkpoint, "--port", "0"], r"http://[\d.:]+") as url,
        httpx2.Client(base_url=url, trust_env=False, timeout=60) as client,
        ThreadPoolExecutor(32) as clients,
    ):

        def ask(messages: object) -> object:
            return client.post("/recommend", json={"messages": messages}).raise_for_status()

        report("HTTP, one sentence", lambda n: ask(texts[n]), 200)
        report("HTTP, a chat of 1,000 messages", lambda n: ask(chat(texts, n)), 3)
        report("HTTP, 256 requests from 32 clients", lambda _: list(clients.map(ask, texts[:256])), 2)


def on_data(checkpoint: str, data: list[str]) -> None:
    def start(_: int) -> None:
        with TemporaryDirectory() as folder, running([*_LAUNCH, *data, "--output_dir", folder], "^Training$"):
            pass

    command("`tscr check-data`", "check-data", *data)
    command("`tscr evaluate`", "evaluate", checkpoint, *data)
    report("`accelerate launch train.py` to its first epoch, with a warm cache", start, 2)


def main(checkpoint: str, *data: str) -> None:
    recommend = load_pipeline(checkpoint)
    titles = cycle(item.title.lower() for item in recommend.tokenizer.catalogue)
    texts = [f"I loved {title}, but nothing too scary" for title in islice(titles, 1000)]
    report("One sentence", lambda n: recommend(texts[n], explain=False), 200)
    report("One sentence, explained", lambda n: recommend(texts[n + 201]), 200)
    report("1,000 sentences in one call", lambda n: recommend(numbered(texts, n), explain=False), 3)
    report("1,000 sentences in one call, explained", lambda n: recommend(numbered(texts, n)), 3)
    report("A chat of 1,000 messages, explained", lambda n: recommend(chat(texts, n)), 3)
    report("`mentions` of that chat", lambda n: recommend.tokenizer.mentions(chat(texts, n)), 3)
    report("`reply` to one sentence", lambda n: recommend.reply(texts[n + 402]), 200)
    history: list[dict[str, Any]] = []
    for text in texts[:19]:
        history.append({"role": "user", "content": text})
        history.append(recommend.reply(history))
    follow_ups = [{"role": "user", "content": f"More like the second one. {text}"} for text in texts]
    report("`reply` at the twentieth turn", lambda n: recommend.reply([*history, follow_ups[n + 603]]), 100)
    over_http(checkpoint, texts)
    command("`tscr --help`", "--help")
    command("`tscr recommend`", "recommend", checkpoint, texts[0])
    command("`tscr chat`, 100 turns", "chat", checkpoint, typed="\n".join(texts[:100]))
    if data:
        on_data(checkpoint, list(data))


if __name__ == "__main__":
    main(*sys.argv[1:])
