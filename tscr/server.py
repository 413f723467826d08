"""The JSON API of `tscr serve`, with the chat page at its root."""

import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from modeling_tscr import Mention, RecommendationPipeline

from .page import mount_page

MAX_REQUEST_BYTES = 1_000_000
_EXAMPLE: Any = [{"role": "user", "content": "I loved Alien, but nothing too scary"}]


class Question(BaseModel):
    """A chat, and the pipeline's options."""

    model_config = ConfigDict(extra="forbid", strict=True, json_schema_extra={"examples": [{"messages": _EXAMPLE}]})

    messages: str | list[dict[str, Any]] = Field(description="What the user says, or messages with role and content")
    top_k: int = 10
    exclude_mentioned: bool = Field(default=True, description="Leave out what the chat mentions or rules out")
    explain: bool = True
    exclude: list[str | int] | None = Field(default=None, description="Item ids to leave out")
    candidates: list[str | int] | None = Field(default=None, description="The only item ids to choose from")


class Edge(BaseModel):
    head: str
    relation: str
    tail: str


class Recommendation(BaseModel):
    id: str
    title: str
    score: float
    because: str | None = None
    path: list[Edge] | None = None


class Answer(BaseModel):
    mentions: list[Mention]
    recommendations: list[Recommendation]


def create_app(recommend: RecommendationPipeline, top_k: int = 5) -> FastAPI:
    """The API and the page, which shows `top_k` items a turn."""
    app = FastAPI(title="TSCR", summary="A chat goes in; ranked, explained items come out.", redoc_url=None)
    # One request at a time has all of torch's threads, and its answer cannot depend on who else is asking.
    worker = ThreadPoolExecutor(max_workers=1)

    def answer(question: Question) -> dict[str, Any]:
        found = recommend(question.messages, **question.model_dump(exclude={"messages"}))
        return {"mentions": recommend.tokenizer.mentions(question.messages), "recommendations": found}

    @app.get("/health")
    async def health() -> dict[str, str | int]:
        return {"status": "ok", "items": len(recommend.tokenizer.item_ids)}

    @app.post("/recommend", response_model=Answer, response_model_exclude_unset=True)
    def recommend_items(question: Question) -> dict[str, Any]:
        """What was understood in the chat, and the best items for it."""
        try:
            return worker.submit(answer, question).result()
        except ValueError as error:
            raise HTTPException(422, str(error)) from None

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        # The default answer repeats the input, which may be large, or not fit for JSON.
        problems = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5])
        return JSONResponse({"detail": problems.encode(errors="replace").decode()}, 422)

    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_REQUEST_BYTES)
    return mount_page(app, recommend, worker, top_k)


def serve(recommend: RecommendationPipeline, host: str, port: int, top_k: int) -> None:
    recommend("Hello, a warm-up", top_k=top_k)
    app = create_app(recommend, top_k)
    listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    print(f"Chat at {address}, API docs at {address}/docs", file=sys.stderr, flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
