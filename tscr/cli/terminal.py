"""A chat in the terminal. Prompts go to standard error, so that it also works in a pipe."""

import sys
from typing import Any

from modeling_tscr import RecommendationPipeline
from tscr.reports import printable, show


def chat(recommend: RecommendationPipeline, top_k: int) -> None:
    print("Say what you like, or what you don't. /new starts again; /quit or Ctrl-D leaves.", file=sys.stderr)
    messages: list[dict[str, Any]] = []
    while True:
        print("> ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        if not line or (text := line.strip()) == "/quit":
            return
        if text == "/new":
            messages = []
        elif text:
            said = {"role": "user", "content": text}
            try:
                turn = recommend.reply([*messages, said], top_k=top_k)
            except ValueError as error:
                print(printable(str(error)), file=sys.stderr)
            else:
                messages += [said, turn]
                show(f"{turn['content']}\n")
