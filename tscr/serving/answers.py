"""The shapes of what the pipeline gives, from which the schemas of the JSON API and of the MCP tools are made."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from modeling_tscr import Mention

MAX_DETAIL = 500


class Source(BaseModel):
    """The words of the chat that something came from."""

    message: int = Field(description="The index of the message")
    span: tuple[int, int] | None = Field(description="Start and end in its content, counted in code points")
    text: str


class Standing(Source):
    key: str = Field(description="A user's message removes this entry by listing the key in its `drop`")


class Opinion(Standing):
    entity: str = Field(description="A title, or a name such as that of a genre or a person")
    item_id: str | None


class Limit(Standing):
    column: str | None = Field(description="Null for the kind of thing that is wanted")
    operator: Literal[
        "<", "<=", ">", ">=", "within", "outside", "has", "lacks", "is", "kind", "not_kind",
        "lowest", "highest", "low", "high",
    ]  # fmt: skip
    value: bool | int | float | list[tuple[int | float, int | float]] | list[list[str]] | list[str] | None
    unit: str
    description: str = Field(examples=["price under 300"])


class Understood(BaseModel):
    """What the whole chat means."""

    likes: list[Opinion]
    dislikes: list[Opinion]
    limits: list[Limit] = Field(description="The limits that stand")
    order: list[Limit] = Field(description="The order, such as cheapest first, and leanings, such as cheap")
    wanted: list[str] = Field(description="The other words that describe what is asked for")
    unwanted: list[str] = Field(description="The other words that describe what is refused")
    unread: list[Source] = Field(description="Limits that fit no column, and so are not applied")
    untold: list[str] = Field(description="The unwanted words by which no item can be told from the others")
    matches: int = Field(description="How many items are allowed")
    blocked_by: list[Limit] = Field(description="If none is, the limits without any one of which some would be")


class Edge(BaseModel):
    head: str
    relation: str
    tail: str


class Recommendation(BaseModel):
    id: str
    title: str
    score: float = Field(description="The item's probability among the whole catalogue")
    fields: dict[str, Any] = Field(description="The item's values in the catalogue's own columns")
    because: str = ""
    path: list[Edge] = Field(default=[], description="The edges of the knowledge graph that the reason rests on")


class Answer(BaseModel):
    mentions: list[Mention]
    understood: Understood
    recommendations: list[Recommendation]


class Turn(BaseModel):
    """The assistant's message."""

    role: Literal["assistant"]
    content: str = Field(description="Plain text, with blank lines between its paragraphs")
    items: list[str] = Field(description="The ids of the items, as shown")
    recommendations: list[Recommendation]
    understood: Understood
    status: Literal["ok", "answer", "no_match", "not_understood"] = Field(
        description="A list of items, an answer to a question, nothing that fits, or off the topic"
    )


class Display(BaseModel):
    """The columns of `fields` that a card shows."""

    image: str | None
    link: str | None
    price: str | None
    currency: str


class Filter(BaseModel):
    column: str
    label: str
    type: Literal["number", "flag", "category"]
    unit: str
    least: int | float | None
    most: int | float | None
    values: list[str] = Field(description="The commonest values of a category")


class Overview(BaseModel):
    items: int = Field(description="How many items are on offer")
    subject: str = Field(examples=["chairs, sofas, tables and more"])
    examples: list[str] = Field(description="Requests to try")
    display: Display
    filters: list[Filter] = Field(description="The columns that limits can be set on")


class Updated(BaseModel):
    updated: int = Field(description="How many rows were taken")


class Removed(BaseModel):
    removed: str = Field(description="The item's id")


class Health(BaseModel):
    status: Literal["ok"]
    items: int = Field(description="How many items the catalogue has, in stock or not, without those that were removed")


class Refusal(BaseModel):
    detail: str = Field(description="The cause", max_length=MAX_DETAIL)
