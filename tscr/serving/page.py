"""The chat page of `tscr serve`. Its components show text as text, never as Markdown or HTML."""

import asyncio
from concurrent.futures import Executor
from html import escape
from itertools import groupby
from typing import Any

import gradio as gr
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.routing import Mount

from modeling_tscr import Mention, RecommendationPipeline
from tscr.reports import format_limits, format_nothing_left

from .conversation import Conversation, reply
from .schemas import problems, refusal

# Gradio goes over all that a turn sends and shows on the event loop, so both are kept small.
MAX_TURN_CHARACTERS = 10_000
MAX_PAGE_REQUEST_BYTES = 64_000
_MAX_BUBBLES = 200
_COLOURS = {"positive": "green", "neutral": "gray", "negative": "red"}
_SIGNS = {"positive": "likes", "neutral": "mentions", "negative": "dislikes"}


def mount_page(app: FastAPI, recommend: RecommendationPipeline, worker: Executor, top_k: int) -> None:
    with gr.Blocks(title="TSCR", analytics_enabled=False) as page:
        gr.Markdown(
            "# TSCR\nSay what you like, or what you don't. Each turn brings items that you have not been shown."
        )
        conversation = gr.State(Conversation())
        # Kept here, because taking the bubbles back from the browser would mean validating whatever it sends.
        bubbles = gr.State([])
        with gr.Row():
            with gr.Column(scale=2):
                history = gr.Chatbot(label="Chat", render_markdown=False, latex_delimiters=[], buttons=[], height=340)
                box = gr.Textbox(
                    show_label=False,
                    placeholder="Type here",
                    max_length=MAX_TURN_CHARACTERS,
                    submit_btn=True,
                    autofocus=True,
                    elem_id="say",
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

        async def answer(text: str | None, before: Conversation, messages: list[Any]) -> tuple[Any, ...]:
            if not text or not text.strip():
                return gr.skip()
            if len(text) > MAX_TURN_CHARACTERS:
                raise gr.Error(f"A turn may have up to {MAX_TURN_CHARACTERS:,} characters.", print_exception=False)
            text = text.encode(errors="replace").decode()  # half an emoji cannot be sent back
            try:
                after, mentions, state, found = await asyncio.wrap_future(
                    worker.submit(reply, recommend, before, text, top_k)
                )
            except ValueError as error:
                raise gr.Error(escape(str(error)), print_exception=False) from None
            offer = "; ".join(item["title"] for item in found) or format_nothing_left(state)
            offer = "<br>".join(map(escape, filter(None, [*format_limits(state).splitlines(), offer])))
            # Without Markdown, a chat bubble takes HTML.
            turn = [{"role": "user", "content": escape(text)}, {"role": "assistant", "content": offer}]
            colours = {_label(mention): _COLOURS[mention.polarity] for mention in mentions}
            marked = gr.HighlightedText(_marked(text, mentions), color_map=colours)
            messages = [*messages, *turn][-_MAX_BUBBLES:]
            return "", after, messages, messages, marked, [[item["title"], item["because"]] for item in found]

        shown = [box, conversation, bubbles, history, understood, table]
        box.submit(answer, [box, conversation, bubbles], shown, api_visibility="private", show_progress="hidden")
        for event in (restart.click, history.clear):
            event(lambda: ("", Conversation(), [], [], None, []), None, shown, api_visibility="private")

    # The default theme fetches its fonts from another host.
    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["system-ui", "sans-serif"])
    gr.mount_gradio_app(
        app,
        page,
        "/",
        theme=theme,
        footer_links=[],
        run_history=False,
        max_file_size=1,
        ssr_mode=False,
        enable_monitoring=False,
        show_error=False,
        app_kwargs={"max_body_size": MAX_PAGE_REQUEST_BYTES, "exception_handlers": {RequestValidationError: _invalid}},
    )


def end_streams(app: FastAPI) -> None:
    """End the stream that each open tab holds, which a stopping server would wait for."""
    for route in app.routes:
        if isinstance(route, Mount) and isinstance(route.app, gr.routes.App):
            route.app.stop_event.set()


async def _invalid(_: Request, error: RequestValidationError) -> JSONResponse:
    return JSONResponse(refusal(problems(error.errors())), 422)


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
