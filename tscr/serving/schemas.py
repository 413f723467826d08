"""The bodies of the JSON API, and refusals that stay small however much junk was sent."""

import json
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, FailFast, Field, ValidationError, WithJsonSchema, model_validator

from modeling_tscr import Mention
from modeling_tscr.parsing_messages import IGNORED_ROLES, ROLES

MAX_DEPTH = 100
_MAX_DETAIL = 500
_EXAMPLE: Any = [{"role": "user", "content": "I loved Alien, but nothing too scary"}]

# The pipeline checks what is in a message.
_Message = Annotated[
    dict[str, Any],
    WithJsonSchema(
        {
            "type": "object",
            "required": ["role"],
            "properties": {
                "role": {"enum": [*ROLES, *IGNORED_ROLES]},
                "content": {
                    "description": "A string, a list of text parts, or null. Only a tool call may leave it out"
                },
                "items": {"description": "The ids of all the items that the message mentions"},
            },
        }
    ),
]
# Without FailFast, each wrong element costs about a kilobyte of error details.
_Messages = Annotated[list[_Message], FailFast(), Field(json_schema_extra={"minItems": 1})]
_Ids = Annotated[list[str | int], FailFast()]


class Body(BaseModel):
    """What a request sends."""

    model_config = ConfigDict(extra="forbid", strict=True)

    @model_validator(mode="before")
    @classmethod
    def _first_unknown_key(cls, data: Any) -> Any:
        """Pydantic would report them all."""
        if isinstance(data, dict):
            for key in data:
                if key not in cls.model_fields:
                    raise ValueError(f"unknown key {key!r:.80}. Use {', '.join(cls.model_fields)}.")
        return data


class Question(Body):
    """A chat, and the pipeline's options."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"messages": _EXAMPLE}]})

    messages: str | _Messages = Field(description="What the user says, or messages with role and content")
    top_k: int = Field(default=10, ge=1)
    exclude_mentioned: bool = Field(default=True, description="Leave out the items that the chat mentions")
    constraints: bool = Field(default=True, description="Obey the chat's limits, such as a price or an order")
    explain: bool = True
    exclude: _Ids | None = Field(default=None, description="Item ids to leave out")
    candidates: _Ids | None = Field(default=None, description="The only item ids to choose from")


class ChatRequest(Body):
    """The conversation so far."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"messages": _EXAMPLE}]})

    messages: str | _Messages = Field(description="What the user says, or messages with role and content")
    top_k: int | None = Field(default=None, ge=1, description="How many items to offer, if not the server's --top_k")
    exclude: _Ids | None = Field(default=None, description="Item ids to leave out")
    candidates: _Ids | None = Field(default=None, description="The only item ids to choose from")

    def options(self) -> dict[str, Any]:
        return self.model_dump(exclude={"messages"}, exclude_none=True)


class Edge(BaseModel):
    head: str
    relation: str
    tail: str


class Recommendation(BaseModel):
    id: str
    title: str
    score: float
    fields: dict[str, Any] = Field(description="The item's values in the catalogue's own columns")
    because: str | None = None
    path: list[Edge] | None = None


class Answer(BaseModel):
    mentions: list[Mention]
    understood: dict[str, Any] = Field(description="The limits that stand, and any that leave nothing to recommend")
    recommendations: list[Recommendation]


class Turn(BaseModel):
    model_config = ConfigDict(extra="allow")

    role: str
    content: str
    items: list[str]
    recommendations: list[Recommendation]
    understood: dict[str, Any]
    status: str


class Refusal(BaseModel):
    detail: str = Field(description="The cause", max_length=_MAX_DETAIL)


def read_body[B: Body](model: type[B], content: bytes) -> B:
    """Raises `ValueError` for all that is not JSON of that shape."""
    # Pydantic's own parser refuses half an emoji, which a client leaves when it cuts a text short.
    try:
        data = json.loads(content)
        _check_depth(data)
    except RecursionError:
        raise ValueError(f"body: the JSON is nested more than {MAX_DEPTH} deep.") from None
    except ValueError as error:
        raise ValueError(f"body: invalid JSON: {error}") from None
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise ValueError(problems(error.errors(include_input=False), "body")) from None


def problems(errors: Sequence[Mapping[str, Any]], *where: str) -> str:
    """The first few of pydantic's errors, without the input, which may be large, or not fit for JSON."""
    return "; ".join(f"{'.'.join(map(str, (*where, *each['loc'])))}: {each['msg']}" for each in errors[:5])


def refusal(cause: str) -> dict[str, str]:
    return {"detail": cause[:_MAX_DETAIL].encode(errors="replace").decode()}


def _check_depth(data: Any) -> None:
    """Quoting a nested value in an error takes quadratic time, in which no other thread runs."""
    level = [data]
    for _ in range(MAX_DEPTH):
        inside = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        level = list(chain.from_iterable(inside))
    if level:
        raise RecursionError
