"""`python -m sim2real` is the `sim2real` command."""

import sys

from sim2real.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
