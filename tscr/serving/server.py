"""The JSON API of `tscr serve`, with the chat page at its root."""

import asyncio
import re
import socket
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from modeling_tscr import RecommendationPipeline

from .page import mount_page
from .schemas import Answer, Body, ChatRequest, Question, Refusal, Turn, read_body, refusal
from .shutdown import PromptServer

MAX_REQUEST_BYTES = 1_000_000
_JSON_TYPE = re.compile(r"application/([^;]*\+)?json\s*(;|$)", re.IGNORECASE)
_ANYWHERE: dict[int | str, dict[str, Any]] = {
    413: {
        "description": f"The body is over {MAX_REQUEST_BYTES:,} bytes",
        "content": {"text/plain": {"schema": {"type": "string"}}},
    }
}
_IN_THE_WORKER: dict[int | str, dict[str, Any]] = {
    422: {"model": Refusal, "description": "Bad input"},
    503: {"model": Refusal, "description": "The server stopped before it had an answer"},
}


def create_app(recommend: RecommendationPipeline, top_k: int = 5) -> FastAPI:
    """The API and the page, which shows `top_k` items a turn."""
    app = FastAPI(
        title="TSCR",
        summary="A chat goes in; ranked, explained items come out.",
        redoc_url=None,
        max_body_size=MAX_REQUEST_BYTES,
        responses=_ANYWHERE,
    )
    # One request at a time has all of torch's threads, and its answer cannot depend on who else is asking.
    worker = ThreadPoolExecutor(max_workers=1)

    async def in_worker[B: Body](request: Request, model: type[B], answer: Callable[[B], BaseModel]) -> Response:
        """FastAPI would parse, validate and serialise on the event loop. Here a request waits as bytes."""
        try:
            content = await request.body()
        except ClientDisconnect:
            return Response(status_code=422)
        # Another site's page can send any other type without asking first.
        if not _JSON_TYPE.match(request.headers.get("content-type", "")):
            return JSONResponse(refusal("body: send JSON, with Content-Type: application/json."), 422)
        return await asyncio.wrap_future(worker.submit(_respond, content, model, answer))

    def answer(question: Question) -> Answer:
        chat, options = question.messages, question.model_dump(exclude={"messages"})
        found: list[Any] = recommend(chat, **options)
        understood = recommend.understand(chat, **options)
        return Answer(mentions=recommend.tokenizer.mentions(chat), understood=understood, recommendations=found)

    @app.get("/health")
    async def health() -> dict[str, str | int]:
        return {"status": "ok", "items": len(recommend.tokenizer.item_ids)}

    @app.post("/recommend", response_model=Answer, responses=_IN_THE_WORKER, openapi_extra=_takes(Question))
    async def recommend_items(request: Request) -> Response:
        """What was understood in the chat, and the best items for it."""
        return await in_worker(request, Question, answer)

    def reply(request: ChatRequest) -> Turn:
        return Turn(**recommend.reply(request.messages, **{"top_k": top_k} | request.options()))

    @app.post("/chat", response_model=Turn, responses=_IN_THE_WORKER, openapi_extra=_takes(ChatRequest))
    async def chat(request: Request) -> Response:
        """The assistant's next message. Add it to `messages`, and send them all with the user's next one."""
        return await in_worker(request, ChatRequest, reply)

    @app.get("/catalogue")
    async def catalogue() -> dict[str, Any]:
        """What the catalogue is about, requests to try, and the columns that a chat can set limits on."""
        return await asyncio.wrap_future(worker.submit(recommend.overview))

    @app.exception_handler(413)
    async def too_large(_: Request, error: HTTPException) -> Response:
        # Starlette answers in plain text if the length was declared, and a chunked body should get the same.
        return PlainTextResponse(error.detail, 413)

    mount_page(app)
    return app


def serve(recommend: RecommendationPipeline, host: str, port: int, top_k: int) -> None:
    """Serve until Ctrl-C or SIGTERM, which ends the process."""
    recommend("Hello, a warm-up", top_k=top_k)
    app = create_app(recommend, top_k)
    listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    print(f"Chat at {address}, API docs at {address}/docs", file=sys.stderr, flush=True)
    PromptServer(app).run([listener])


def _takes(model: type[Body]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": model.model_json_schema()}}}}


def _respond[B: Body](content: bytes, model: type[B], answer: Callable[[B], BaseModel]) -> Response:
    try:
        answered = answer(read_body(model, content))
    except ValueError as error:
        return JSONResponse(refusal(str(error)), 422)
    return Response(answered.model_dump_json(exclude_unset=True), media_type="application/json")
