"""Whose data a checkpoint was trained on, and who may therefore see it."""

from collections.abc import Mapping
from typing import Any

PUBLIC = "public"
"""Only public benchmarks, or the sample."""
PRIVATE = "private"
"""The user's own data, counted under the privacy rule."""
UNPROTECTED = "unprotected"
"""The user's own data, counted before there was a rule."""


def strictest(*levels: str) -> str:
    return max(levels, key=(PUBLIC, PRIVATE, UNPROTECTED).index)


def privacy_before_rule(run: Mapping[str, Any]) -> str:
    """That of a checkpoint of formats 1 to 3, from the record of its run. Only public data have credits."""
    # Format 1 has no credits, and ReDial was its only benchmark.
    is_public = run.get("credits", run.get("synthetic") or run.get("dataset") == "redial")
    start = run.get("init_from")
    return PUBLIC if is_public and (not start or start.get("credits")) else UNPROTECTED


def must_be_private(level: str, asked: bool | None) -> bool:
    """Whether the repository has to be private, given what was `asked`. Refuses what may not be published at all."""
    if level == UNPROTECTED:
        raise ValueError(
            "This checkpoint, or the one that it started from, was trained on your own data by an earlier release, "
            "so single chats can be read back from it. Train it again with this release, without --init_from an "
            "older checkpoint, and publish that."
        )
    return level != PUBLIC if asked is None else asked
