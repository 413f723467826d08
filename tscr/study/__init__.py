"""Section 4 of the TSCR paper, on any corpus: `tscr reproduce`."""

from .command import reproduce

__all__ = ["reproduce"]
