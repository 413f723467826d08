"""What the JSON API takes, with refusals that stay small however much junk was sent."""

import json
from collections.abc import Sequence
from itertools import chain
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    FailFast,
    Field,
    ValidationError,
    WithJsonSchema,
    model_validator,
)

from modeling_tscr.parsing_messages import IGNORED_ROLES, STATUSES

MAX_DEPTH = 100
_EXAMPLE: Any = {"examples": [{"messages": [{"role": "user", "content": "What do you recommend?"}]}]}
_TEXT, _NULL = {"type": "string"}, {"type": "null"}
_ID = {"anyOf": [_TEXT, {"type": "integer"}]}
_PART = {
    "type": "object",
    "required": ["text"],
    "properties": {"text": _TEXT},
    "examples": [{"type": "text", "text": "Hi"}],
}
_SAID = {
    "content": {"anyOf": [_TEXT, {"type": "array", "items": {"anyOf": [_PART, _TEXT]}}, _NULL]},
    "items": {
        "description": "The ids of all the items that the message mentions or shows, in order",
        "anyOf": [{"type": "array", "items": _ID}, _NULL],
    },
}
_DROP = {
    "description": "The `key` of each entry of `understood` that the user removes",
    "anyOf": [{"type": "array", "items": _TEXT}, _NULL],
}
_STATUS = {"description": f"That of a turn: {', '.join(STATUSES)}. Any other is passed over"}


def _message(title: str, about: str, roles: Sequence[str], **properties: Any) -> dict[str, Any]:
    return {
        "title": title,
        "description": about,
        "type": "object",
        "required": ["role"],
        "anyOf": [{"required": ["content"]}, {"required": ["tool_calls"]}],
        "properties": {"role": {"type": "string", "enum": list(roles)}, **properties},
    }


_KINDS = [
    _message("User", "What the user says", ["user"], **_SAID, drop=_DROP),
    _message("Assistant", "A turn of /chat, whole or only these keys", ["assistant"], **_SAID, status=_STATUS),
    _message("Ignored", "A message for a language model, which is passed over", IGNORED_ROLES),
]
# The pipeline checks what is in a message, as it does for a caller in Python.
_Message = Annotated[dict[str, Any], WithJsonSchema({"oneOf": _KINDS})]
# Without FailFast, each wrong element costs about a kilobyte of error details.
_Messages = Annotated[list[_Message], FailFast(), Field(json_schema_extra={"minItems": 1})]
_Ids = Annotated[list[str | int], FailFast()]
# To JSON Schema, 5.0 is an integer.
_Count = Annotated[
    int, Field(ge=1), BeforeValidator(lambda x: int(x) if isinstance(x, float) and x.is_integer() else x)
]
_VALUE = [_TEXT, {"type": "number"}, {"type": "boolean"}, _NULL]
_ROW = {
    "title": "Row",
    "description": "An id, and the columns of the catalogue to set. Null clears one. A new id needs a title",
    "type": "object",
    "required": ["id"],
    "properties": {"id": {"type": ["string", "number"]}, "title": {"type": ["string", "number"]}},
    "additionalProperties": {"anyOf": [*_VALUE, {"type": "array", "items": {"anyOf": _VALUE}}]},
}


class Body(BaseModel):
    """What a request sends."""

    model_config = ConfigDict(extra="forbid", strict=True)

    @classmethod
    def sent_schema(cls) -> dict[str, Any]:
        return cls.model_json_schema()

    @model_validator(mode="before")
    @classmethod
    def _first_unknown_key(cls, data: Any) -> Any:
        """Pydantic would report them all."""
        if isinstance(data, dict):
            for key in data:
                if key not in cls.model_fields:
                    raise ValueError(f"unknown key {key!r:.80}. Use {', '.join(cls.model_fields)}.")
        return data


class _AboutChat(Body):
    model_config = ConfigDict(json_schema_extra=_EXAMPLE)

    messages: str | _Messages = Field(description="What the user says, or the conversation so far")
    exclude: _Ids | None = Field(default=None, description="Item ids to leave out")
    candidates: _Ids | None = Field(default=None, description="The only item ids to choose from")

    def options(self) -> dict[str, Any]:
        return self.model_dump(exclude={"messages"}, exclude_none=True)


class Question(_AboutChat):
    """A chat, and the pipeline's options."""

    top_k: _Count = 10
    exclude_mentioned: bool = Field(default=True, description="Leave out the items that the chat mentions")
    constraints: bool = Field(default=True, description="Obey the chat's limits, such as a price or an order")
    explain: bool = Field(default=True, description="Add `because` and `path`")


class Conversation(_AboutChat):
    """All the messages so far. The server keeps none of them."""

    top_k: _Count | None = Field(default=None, description="How many items to offer, if not the server's --top_k")


class Rows(Body):
    """Changes to the catalogue. The list may also be sent alone."""

    items: Annotated[list[Annotated[dict[str, Any], WithJsonSchema(_ROW)]], FailFast()]

    @classmethod
    def sent_schema(cls) -> dict[str, Any]:
        schema = cls.model_json_schema()
        return {"anyOf": [schema["properties"]["items"], schema], "examples": [[{"id": "b1", "price": 7.5}]]}

    @model_validator(mode="before")
    @classmethod
    def _wrapped(cls, data: Any) -> Any:
        return {"items": data} if isinstance(data, list) else data

    @model_validator(mode="after")
    def _fit_to_keep(self) -> Self:
        """Python reads more than JSON has, and these values would be in every later answer about the item."""
        try:
            json.dumps(self.items, ensure_ascii=False, allow_nan=False).encode()
        except ValueError:
            raise ValueError("a row holds NaN, an infinite number or half of a surrogate pair.") from None
        return self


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
        # The input is left out, since it may be large.
        first = error.errors(include_input=False)[:5]
        raise ValueError("; ".join(f"{'.'.join(map(str, ('body', *x['loc'])))}: {x['msg']}" for x in first)) from None


def _check_depth(data: Any) -> None:
    """Quoting a nested value in an error takes quadratic time, in which no other thread runs."""
    level = [data]
    for _ in range(MAX_DEPTH):
        inside = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        level = list(chain.from_iterable(inside))
    if level:
        raise RecursionError
