"""Trains a recommender: `accelerate launch train.py --help`. The same as `tscr train`."""

import sys

from tscr.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
