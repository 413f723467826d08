"""The token that lets a client write. No message here quotes it, or what was given in its place."""

import os
import re
from pathlib import Path

VARIABLE = "TSCR_TOKEN"
_FIT_FOR_HEADER = re.compile(r"[!-~]*")


def read_token(file: Path | None) -> str:
    """The content of `file`, or else of the environment variable. It is empty if writes are off."""
    try:
        token = (file.read_text("utf-8-sig", "replace") if file else os.environ.get(VARIABLE, "")).strip()
    except OSError as error:
        raise ValueError(
            f"The file of --token_file cannot be read ({error.strerror}). Give a file that holds the token, or set "
            f"{VARIABLE}. The token itself is never an argument, which other users of the machine could see."
        ) from None
    if file and not token:
        raise ValueError("The file of --token_file is empty. Put a token in it, or leave the option out.")
    if not _FIT_FOR_HEADER.fullmatch(token):
        raise ValueError("A token must be one word of ASCII letters, digits and marks, so that a header can carry it.")
    return token
