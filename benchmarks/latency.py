"""Times a checkpoint through Python, the command and HTTP.

python benchmarks/latency.py CHECKPOINT
"""

import re
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import httpx2

from tscr.checkpoint import load_pipeline


def report(name: str, work: Callable[[int], object], repeats: int) -> None:
    """The median time of `work`, which gets a new number each time, after one call to warm up."""
    times = []
    for number in range(repeats + 1):
        start = time.perf_counter()
        work(number)
        times.append(time.perf_counter() - start)
    print(f"| {name} | {1000 * median(times[1:]):,.1f} ms |")


def main(checkpoint: str) -> None:
    recommend = load_pipeline(checkpoint)
    texts = [f"I loved {item.title.lower()}, but nothing too scary" for item in recommend.tokenizer.catalogue]
    chat = [{"role": "user", "content": texts[number % len(texts)]} for number in range(1000)]
    command = [sys.executable, "-m", "tscr"]
    report("One sentence", lambda n: recommend(texts[n], explain=False), 200)
    report("One sentence, explained", lambda n: recommend(texts[n]), 200)
    report("1,000 messages, explained", lambda _: recommend(chat), 5)
    report("`tscr recommend`", lambda n: subprocess.check_output([*command, "recommend", checkpoint, texts[n]]), 1)

    with subprocess.Popen([*command, "serve", checkpoint, "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(found[0] for line in server.stderr or () if (found := re.search(r"http://[\d.:]+", line)))
            with httpx2.Client(base_url=url, trust_env=False, timeout=60) as client, ThreadPoolExecutor(32) as clients:

                def ask(number: int) -> object:
                    return client.post("/recommend", json={"messages": texts[number]}).raise_for_status()

                report("HTTP, one sentence", ask, 200)
                report("HTTP, 256 requests from 32 clients", lambda _: list(clients.map(ask, range(256))), 2)
        finally:
            server.kill()
    report("`add_items`, one row", lambda n: recommend.add_items([{"id": f"new {n}", "title": f"New {n}"}]), 1)


if __name__ == "__main__":
    main(sys.argv[1])
