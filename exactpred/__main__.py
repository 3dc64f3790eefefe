"""`python -m exactpred`."""

import sys

from exactpred.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
