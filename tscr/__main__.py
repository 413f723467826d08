"""`python -m tscr`, which also lets `accelerate launch -m tscr train` run outside the checkout."""

import sys

from .cli import main

if __name__ == "__main__":
    sys.exit(main())
