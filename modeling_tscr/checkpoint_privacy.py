"""Whose data a checkpoint was trained on, and who may therefore see it."""

PUBLIC = "public"
"""Only public benchmarks, or the sample."""
PRIVATE = "private"
"""The user's own data, counted under the privacy rule."""
UNPROTECTED = "unprotected"
"""The user's own data, counted before there was a rule."""


def strictest(*levels: str) -> str:
    return max(levels, key=(PUBLIC, PRIVATE, UNPROTECTED).index)


def must_be_private(level: str, asked: bool | None) -> bool:
    """Whether the repository has to be private, given what was `asked`. Refuses what may not be published at all."""
    if level == UNPROTECTED:
        raise ValueError(
            "This checkpoint, or the one that it started from, was trained on your own data by an earlier release, "
            "so single chats can be read back from it. Train it again with this release, without --init_from an "
            "older checkpoint, and publish that."
        )
    return level != PUBLIC if asked is None else asked
