"""All that differs between checkpoint formats. An older checkpoint is upgraded in memory as it loads.

| Format | What it added |
| --- | --- |
| 2 | Learnt odds for titles, cues in the lexicon, and the weights of calibration |
| 3 | A stamp of the vocabulary among the weights |
| 4 | Checksums, the privacy level, the types of the catalogue's columns, and an encoder's pooling and prompts |

A new entry of a config needs no migration if its default is what the older formats did.
"""

from collections.abc import Mapping
from typing import Any

from .checkpoint_privacy import PUBLIC, UNPROTECTED

FORMAT_VERSION = 4
ADDED_WEIGHTS = ["^vocabulary$", r"networks\.\d+\.trust"]
"""Patterns for the weights that an older format lacks. Their starting values change no answer."""
RETIRED_MODULES = """base_model blend cells chat chat_batch chat_encoder columns devices encoder evidence explanations
filters growth item_facts item_vectors lexicon linker names namesakes network polarity reader rows scanner scores
sentences softmax_loss spellings title_odds top_items typos words""".split()  # noqa: SIM905
"""The code that formats 1 to 3 keep beside their weights, and that a newer save replaces."""

# Format 1 says whether a title's phrase needs nothing, capitals or quotes. These odds do the same to most phrases.
_ODDS_BY_EMPHASIS = (5.0, -3.0, -20.0)


def upgrade_config(config: Any) -> None:
    if config.format_version > FORMAT_VERSION:
        raise ValueError(
            f"This checkpoint has format version {config.format_version}, and this code reads up to "
            f"{FORMAT_VERSION}. Upgrade the tscr package."
        )
    if config.format_version < 4:
        config.data_privacy = UNPROTECTED  # until `upgrade_model` has seen the record of the run
    config.format_version = FORMAT_VERSION


def upgrade_model(model: Any, stored_config: Mapping[str, Any], run: Mapping[str, Any]) -> None:
    """Without checksums, the weights themselves are all that can show damage."""
    if stored_config.get("format_version", FORMAT_VERSION) >= 4:
        return
    model.config.data_privacy = _privacy_level(run)
    weights = [weight for weight in model.parameters() if not weight.is_meta]
    if weights and not (any(weight.any() for weight in weights) and all(x.isfinite().all() for x in weights)):
        raise ValueError(
            f"{model.name_or_path}: model.safetensors is damaged, since its weights are all zero or some are not "
            "numbers. Copy the checkpoint again."
        )


def upgrade_tokenizer(options: dict[str, Any], files: dict[str, Any], run: Mapping[str, Any]) -> None:
    """Change, in place, the content of `tokenizer_config.json` and of the tokenizer's other files."""
    catalogue, lexicon, words = files["catalogue_file"], files["lexicon_file"], files.get("words_file")
    options.setdefault("data_privacy", _privacy_level(run))
    catalogue.setdefault("columns", {})
    if "emphasis" in lexicon:
        everyday = set(lexicon["everyday"])
        lexicon["odds"] = {
            f"= {phrase}": _ODDS_BY_EMPHASIS[level]
            for phrase, level in lexicon.pop("emphasis").items()
            if level != 1 or not everyday.issuperset(phrase.split())
        }
        if words:
            lexicon["cues"] = words.pop("cues")
            words["dislikes"] = bool(lexicon["cues"])


def _privacy_level(run: Mapping[str, Any]) -> str:
    """Only public data have credits. Format 1 has none, and ReDial was its only benchmark."""
    is_public = run.get("credits", run.get("synthetic") or run.get("dataset") == "redial")
    start = run.get("init_from")
    return PUBLIC if is_public and (not start or start.get("credits")) else UNPROTECTED
