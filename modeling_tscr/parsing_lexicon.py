"""What a tokenizer knows beyond the catalogue: facts about languages, and totals from a corpus."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Lexicon:
    """All words are folded, except in `synonyms`, `cues` and `limits`.

    Attributes:
        articles: Words that people drop from the start of a title.
        parts: Words that people drop before a sequel's number.
        alternatives: Groups of words that stand for each other in a title, such as "2" and "two".
        subtitle_openers: Phrases that start a subtitle as a colon does, such as "and the".
        pronouns: Words that can stand wherever a title can, so that their neighbours say little.
        everyday: Words so common that a name made only of them is seldom meant as one.
        ordinary: Further words that the corpus mostly writes in lower case.
        synonyms: Other ways to say entities, such as "rom-com" for romance and comedy.
        odds: What to add to the log-odds that a phrase is a title, by the features of `title_odds`.
        cues: Phrases by kind, for `Polarity` and `Namesakes`.
        requests: How people ask for things, for `Terms` and `RequestReader`.
        limits: How people set limits, for `Facets` and `StatementReader`. Without it, only refusals are limits.
        popularity: In how many dialogues each item id is mentioned, rounded down by the privacy rule.
    """

    articles: Sequence[str] = ()
    parts: Sequence[str] = ()
    alternatives: Sequence[Sequence[str]] = ()
    subtitle_openers: Sequence[str] = ()
    pronouns: Sequence[str] = ()
    everyday: Sequence[str] = ()
    ordinary: Sequence[str] = ()
    synonyms: Mapping[str, Sequence[str]] = field(default_factory=dict)
    odds: Mapping[str, float] = field(default_factory=dict)
    cues: Mapping[str, Sequence[str]] = field(default_factory=dict)
    requests: Mapping[str, Any] = field(default_factory=dict)
    limits: Mapping[str, Any] = field(default_factory=dict)
    popularity: Mapping[str, int] = field(default_factory=dict)
