"""The JSON API of `tscr serve`, with the chat page at its root."""

import socket
import sys
from collections.abc import Sequence
from copy import copy
from dataclasses import asdict
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import PlainTextResponse
from fastapi_offline import FastAPIOffline
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from modeling_tscr import RecommendationPipeline

from .answers import Answer, Health, Overview, Turn
from .bodies import Conversation, Question
from .page import mount_page
from .shutdown import PromptServer
from .worker import Worker, described, refusal
from .writes import Writes, add_writes

MAX_REQUEST_BYTES = 1_000_000
_ANYWHERE = {
    413: {
        "description": f"The body is over {MAX_REQUEST_BYTES:,} bytes",
        "content": {"text/plain": {"schema": {"type": "string"}}},
    }
}
_PAGE = {
    "summary": "The chat page",
    "operationId": "page",
    "responses": {"200": {"description": "The same page as at /", "content": {"text/html": {}}}},
}


def create_app(
    recommend: RecommendationPipeline, top_k: int = 5, origins: Sequence[str] = (), writes: Writes | None = None
) -> FastAPI:
    """The API and the page.

    Args:
        top_k: The items in a turn, unless a request says otherwise.
        origins: The other sites whose pages may read from the API.
        writes: Without it, the catalogue cannot be changed.
    """
    app = FastAPIOffline(
        title="TSCR",
        summary="A chat goes in; ranked, explained items come out.",
        redoc_url=None,
        responses=_ANYWHERE,
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"validatorUrl": None},
    )
    # One request at a time has all of torch's threads, and its answer cannot depend on who else is asking.
    worker = Worker()

    def reply(body: Conversation) -> dict[str, Any]:
        return recommend.reply(body.messages, **{"top_k": top_k} | body.options())

    def answer(body: Question) -> dict[str, Any]:
        # A copy keeps its catalogue through all three calls, whatever is written meanwhile.
        fixed, messages, options = copy(recommend), body.messages, body.options()
        return {
            "mentions": list(map(asdict, fixed.tokenizer.mentions(messages))),
            "understood": fixed.understand(messages, **options),
            "recommendations": fixed(messages, **options),
        }

    @app.post("/chat", **described(Turn, Conversation))
    async def chat(request: Request) -> Response:
        """The assistant's next message. Add it to `messages`, and send them all with the user's next one."""
        return await worker.answer(request, Conversation, reply)

    @app.post("/recommend", **described(Answer, Question))
    async def recommend_items(request: Request) -> Response:
        """What was understood in the chat, and the best items for it."""
        return await worker.answer(request, Question, answer)

    @app.get("/catalogue", **described(Overview))
    async def catalogue() -> Response:
        """What the catalogue is about, requests to try, and the columns that a chat can set limits on."""
        return await worker.run(recommend.overview)

    @app.get("/health")
    async def health() -> Health:
        """Answered at once, however busy the server is."""
        known = recommend.tokenizer.catalogue
        return Health(status="ok", items=len(known) - len(known.withdrawn))

    @app.exception_handler(413)
    async def too_large(_: Request, error: HTTPException) -> Response:
        # Starlette answers in plain text if the length was declared, and a chunked body should get the same.
        return PlainTextResponse(error.detail, 413)

    @app.exception_handler(405)
    async def wrong_method(request: Request, error: HTTPException) -> Response:
        # Starlette names the methods of an address's first route alone.
        allowed = {"Allow": "GET, HEAD, POST"} if request.url.path == "/chat" else error.headers
        return refusal(405, error.detail, allowed)

    add_writes(app, recommend, writes)
    mount_page(app)
    app.openapi()["paths"]["/chat"]["get"] = _PAGE
    # FastAPI's own limit is outside all middleware, where another site's page could not read its refusal.
    app.add_middleware(RequestBodyLimitMiddleware, MAX_REQUEST_BYTES)
    if origins:
        # Neither the methods that write nor the Authorization header are allowed.
        app.add_middleware(CORSMiddleware, allow_origins=origins, allow_methods=["GET", "POST"])
    return app


def serve(app: FastAPI, host: str, port: int) -> None:
    """Serve until Ctrl-C or SIGTERM, which ends the process."""
    listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    print(f"Chat at {address}, API docs at {address}/docs", file=sys.stderr, flush=True)
    PromptServer(app).run([listener])
