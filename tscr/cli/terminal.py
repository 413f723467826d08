"""A chat in the terminal. Prompts go to standard error, so that it also works in a pipe."""

import sys

from modeling_tscr import RecommendationPipeline
from tscr.reports import format_recommendations, format_understood, show
from tscr.serving.conversation import Conversation, reply


def chat(recommend: RecommendationPipeline, top_k: int) -> None:
    print("Say what you like, or what you don't. /new starts again; /quit or Ctrl-D leaves.", file=sys.stderr)
    conversation = Conversation()
    while True:
        print("> ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        if not line or (text := line.strip()) == "/quit":
            return
        if text == "/new":
            conversation = Conversation()
        elif text:
            try:
                conversation, mentions, understood, found = reply(recommend, conversation, text, top_k)
                show(f"{format_understood(mentions, understood)}\n{format_recommendations(found, understood)}\n")
            except ValueError as error:
                print(error, file=sys.stderr)
