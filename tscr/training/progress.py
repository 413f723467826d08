"""Where an unfinished run keeps its state, and the check that a resumed run is the same run."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .storage import Arrays, load, store

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Progress:
    """The state of each stage of a run after its last whole epoch. Without a folder, nothing is kept."""

    folder: Path | None = None
    writes: bool = True

    def load(self, stage: str) -> Arrays | None:
        if not self.folder or not (file := self.folder / f"{stage}.safetensors").exists():
            return None
        state = load(file)
        if state is None:
            logger.info("%s is damaged, so the %s starts again.", file, stage)
        else:
            logger.info("Resuming the %s after epoch %d", stage, state["epochs"])
        return state

    def save(self, stage: str, state: Callable[[], Arrays]) -> None:
        if self.folder and self.writes:
            store(self.folder / f"{stage}.safetensors", state())


def difference(before: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    """How two runs' `data` and `settings` differ, or nothing.

    >>> difference({"data": {"graph": "a"}, "settings": {"seed": 0}}, {"data": {"graph": "b"}, "settings": {"seed": 1}})
    'the graph has changed; seed was 0 and is now 1'
    """

    def changed(part: str) -> list[tuple[str, Any, Any]]:
        old, new = before.get(part, {}), now[part]
        return [(name, old.get(name), new.get(name)) for name in {**new, **old} if old.get(name) != new.get(name)]

    settings = changed("settings")
    settings = [each for each in settings if each[0] == "model"] or settings
    return "; ".join(
        [f"the {name} has changed" for name, _, _ in changed("data")]
        + [f"{name} was {old} and is now {new}" for name, old, new in settings]
    )
