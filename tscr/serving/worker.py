"""Answers requests one at a time in a thread, so that the event loop only moves bytes."""

import asyncio
import json
import re
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from fastapi import HTTPException, Request, Response
from starlette.requests import ClientDisconnect

from .answers import MAX_DETAIL, Refusal
from .bodies import Body, read_body

_JSON_TYPE = re.compile(r"application/([^;]*\+)?json\s*(;|$)", re.IGNORECASE)


class Worker:
    """A `ValueError` in its work is the client's mistake, and gets the status 422."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(max_workers=1)

    async def run(self, work: Callable[[], Any]) -> Response:
        return await asyncio.wrap_future(self._thread.submit(_respond, work))

    async def answer[B: Body](self, request: Request, model: type[B], work: Callable[[B], Any]) -> Response:
        """FastAPI would parse, validate and serialise on the event loop. Here a request waits as bytes."""
        try:
            content = await request.body()
        except ClientDisconnect:
            return Response(status_code=422)
        # Another site's page can send any other type without asking first.
        if not _JSON_TYPE.match(request.headers.get("content-type", "")):
            return refusal(422, "body: send JSON, with Content-Type: application/json.")
        return await self.run(lambda: work(read_body(model, content)))


def refusal(status: int, cause: str, headers: Mapping[str, str] | None = None) -> Response:
    return _as_json({"detail": cause[:MAX_DETAIL]}, status, headers)


def described(
    answer: type, body: type[Body] | None = None, refusals: Mapping[int, str] | None = None
) -> dict[str, Any]:
    """A route's arguments that put into the schema what a worker takes and gives."""
    causes = {503: "The server stopped before it had an answer"} | ({422: "Bad input"} if body else {})
    responses = {status: {"model": Refusal, "description": x} for status, x in {**causes, **(refusals or {})}.items()}
    taken = body and {
        "requestBody": {"required": True, "content": {"application/json": {"schema": body.sent_schema()}}}
    }
    return {"response_model": answer, "responses": responses, "openapi_extra": taken}


def _respond(work: Callable[[], Any]) -> Response:
    try:
        answer = work()
    except ValueError as error:
        return refusal(422, str(error))
    except HTTPException as error:
        return refusal(error.status_code, error.detail)
    return _as_json(answer)


def _as_json(data: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """An answer may quote half an emoji from the request, which UTF-8 cannot hold."""
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return Response(text.encode(errors="replace"), status, headers, "application/json")
