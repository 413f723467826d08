"""A web server that ends its process soon after Ctrl-C or SIGTERM, whatever it is doing."""

import asyncio
import os
import signal
import socket
from types import FrameType

import uvicorn
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .worker import refusal

GRACE_SECONDS = 2


class PromptServer(uvicorn.Server):
    """On a signal, gives requests `GRACE_SECONDS` to finish, and answers the rest with 503."""

    def __init__(self, app: ASGIApp) -> None:
        app = _refusing_when_cancelled(app)
        super().__init__(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=GRACE_SECONDS))
        self._status = 0

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._status = 130 if sig == signal.SIGINT else 0
        super().handle_exit(sig, frame)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await super().shutdown(sockets)
        if cancelled := self.server_state.tasks:
            await asyncio.wait(cancelled, timeout=0.5)
        # A thread cannot be interrupted, and a normal exit would wait for the one that scores.
        os._exit(self._status)


def _refusing_when_cancelled(app: ASGIApp) -> ASGIApp:
    """Uvicorn would answer a request that it cancels with 500, and log a traceback."""

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        started = finished = False

        async def noting(message: Message) -> None:
            nonlocal started, finished
            await send(message)
            started, finished = True, message["type"] == "http.response.body" and not message.get("more_body")

        try:
            await app(scope, receive, noting)
        except asyncio.CancelledError:
            if scope["type"] != "http":
                raise
            if not started:
                await refusal(503, "The server is stopping.")(scope, receive, send)
            elif not finished:
                await send({"type": "http.response.body"})

    return wrapped
