"""The chat page of `tscr serve`. Its components show text as text, never as Markdown or HTML."""

from concurrent.futures import Executor
from html import escape
from itertools import groupby
from typing import Any

import gradio as gr
from fastapi import FastAPI

from modeling_tscr import Mention, RecommendationPipeline

from .conversation import Conversation, reply

_COLOURS = {"positive": "green", "neutral": "gray", "negative": "red"}
_SIGNS = {"positive": "likes", "neutral": "mentions", "negative": "dislikes"}


def mount_page(app: FastAPI, recommend: RecommendationPipeline, worker: Executor, top_k: int) -> FastAPI:
    with gr.Blocks(title="TSCR", analytics_enabled=False) as page:
        gr.Markdown(
            "# TSCR\nSay what you like, or what you don't. Each turn brings items that you have not been shown."
        )
        conversation = gr.State(Conversation())
        with gr.Row():
            with gr.Column(scale=2):
                history = gr.Chatbot(label="Chat", render_markdown=False, latex_delimiters=[], buttons=[], height=340)
                box = gr.Textbox(
                    show_label=False, placeholder="Type here", submit_btn=True, autofocus=True, elem_id="say"
                )
                restart = gr.Button("New chat")
            with gr.Column(scale=3):
                understood = gr.HighlightedText(label="Understood", elem_id="understood", buttons=[])
                table = gr.Dataframe(
                    headers=["Item", "Why"],
                    datatype="str",
                    wrap=True,
                    column_widths=["40%", "60%"],
                    buttons=[],
                    elem_id="items",
                )

        def answer(text: str, before: Conversation, messages: list[Any]) -> tuple[Any, ...]:
            if not text.strip():
                return gr.skip()
            try:
                after, mentions, found = worker.submit(reply, recommend, before, text, top_k).result()
            except ValueError as error:
                raise gr.Error(escape(str(error)), print_exception=False) from None
            offer = "; ".join(item["title"] for item in found) or "Nothing is left to recommend."
            # Without Markdown, a chat bubble takes HTML.
            turn = [{"role": "user", "content": escape(text)}, {"role": "assistant", "content": escape(offer)}]
            colours = {_label(mention): _COLOURS[mention.polarity] for mention in mentions}
            marked = gr.HighlightedText(_marked(text, mentions), color_map=colours)
            return "", after, [*messages, *turn], marked, [[item["title"], item["because"]] for item in found]

        shown = [box, conversation, history, understood, table]
        box.submit(answer, [box, conversation, history], shown, api_visibility="private", show_progress="hidden")
        for event in (restart.click, history.clear):
            event(lambda: ("", Conversation(), [], None, []), None, shown, api_visibility="private")

    # The default theme fetches its fonts from another host.
    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["system-ui", "sans-serif"])
    return gr.mount_gradio_app(
        app,
        page,
        "/",
        theme=theme,
        footer_links=[],
        run_history=False,
        max_file_size=1,
        ssr_mode=False,
        enable_monitoring=False,
    )


def _label(mention: Mention) -> str:
    return f"{_SIGNS[mention.polarity]} {mention.entity}"


def _marked(text: str, mentions: list[Mention]) -> list[tuple[str, Any]]:
    """The text in pieces, each with what it was taken for. One span may mean several things ("rom-com")."""
    pieces: list[tuple[str, Any]] = []
    done = 0
    for span, same in groupby(mentions, lambda mention: mention.span):
        if span:
            first, *others = map(_label, same)
            pieces += [(text[done : span[0]], None), (text[slice(*span)], first), *((" ", label) for label in others)]
            done = span[1]
    return [*pieces, (text[done:], None)]
