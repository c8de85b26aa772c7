"""`python -m sceneparse` is the `sceneparse` command."""

import sys

from sceneparse.cli import main

sys.exit(main())
