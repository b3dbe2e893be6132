"""`python -m cercano_connectors` is the `cercano` command."""

import sys

from cercano_connectors.cli import main

if __name__ == "__main__":
    sys.exit(main())
