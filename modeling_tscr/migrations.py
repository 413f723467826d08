"""Brings the files of an older checkpoint format to the present one."""

from typing import Any

# Format 1 said whether a title's phrase needs nothing, capitals or quotes. These odds do the same to most phrases.
_ODDS_BY_EMPHASIS = (5.0, -3.0, -20.0)


def upgrade_tokenizer_files(stored: dict[str, Any]) -> None:
    """Change, in place, the parsed content of a tokenizer's `vocab_files_names`."""
    lexicon, words = stored["lexicon_file"], stored.get("words_file")
    if "emphasis" not in lexicon:
        return
    everyday = set(lexicon["everyday"])
    lexicon["odds"] = {
        f"= {phrase}": _ODDS_BY_EMPHASIS[level]
        for phrase, level in lexicon.pop("emphasis").items()
        if level != 1 or not everyday.issuperset(phrase.split())
    }
    if words:
        lexicon["cues"] = words.pop("cues")
        words["dislikes"] = bool(lexicon["cues"])
