"""The calls of the JSON API that change the catalogue."""

import hmac
from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Path, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from modeling_tscr import RecommendationPipeline
from modeling_tscr.checkpoint_journal import Journal
from modeling_tscr.checkpoint_replaying import change_durably

from .answers import Removed, Updated
from .bodies import Rows
from .tokens import VARIABLE
from .worker import Worker, described

_BEARER = HTTPBearer(auto_error=False, description=f"The token that the server was given, in {VARIABLE} or a file")
_REFUSALS = {
    401: "The token is missing or wrong",
    403: "The server has no token, so writes are off",
    503: "The change could not be written to the disk, or the server stopped before it had an answer",
}


@dataclass(frozen=True)
class Writes:
    """What a server needs to take changes."""

    token: str = field(repr=False)
    journal: Journal


def add_writes(app: FastAPI, recommend: RecommendationPipeline, writes: Writes | None) -> None:
    # A thread of their own, so that a price does not wait for the chats, nor a chat for a thousand new items.
    worker = Worker()

    async def check_token(given: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]) -> None:
        if not writes or not writes.token:
            raise HTTPException(403, f"Writes are off. Start the server with a token, in {VARIABLE} or --token_file.")
        if not given or not hmac.compare_digest(given.credentials.encode(), writes.token.encode()):
            cause = "The token is missing or wrong. Send it in the header Authorization: Bearer TOKEN."
            raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})

    def change(rows: list[dict[str, Any]], removed: list[str]) -> None:
        assert writes
        try:
            change_durably(recommend, writes.journal, rows, removed)
        except OSError as error:
            raise HTTPException(
                503, f"Nothing was changed, as it cannot be saved: {error.strerror or error}."
            ) from None

    def update(body: Rows) -> dict[str, int]:
        if body.items:
            change(body.items, [])
        return {"updated": len(body.items)}

    def remove(id_: str) -> dict[str, str]:
        if id_ not in recommend.tokenizer.catalogue.node_of:
            raise HTTPException(404, f"No item has the id {id_!r:.80}.")
        change([], [id_])
        return {"removed": id_}

    guarded = [Depends(check_token)]

    @app.patch("/items", dependencies=guarded, **described(Updated, Rows, _REFUSALS))
    async def update_items(request: Request) -> Response:
        """Change the given fields of some items, or add items. After a bad row, nothing has changed."""
        return await worker.answer(request, Rows, update)

    @app.delete("/items/{id:path}", dependencies=guarded, **described(Removed, None, _REFUSALS | {404: "No such item"}))
    async def remove_item(request: Request, id: Annotated[str, Path(description="The item's id")]) -> Response:
        """Stop offering an item. Chats may still name it, and a row with its id brings it back."""
        await request.body()  # A body over the limit must be refused before the change, and not after it.
        return await worker.run(lambda: remove(id))
