"""Where downloads and computed features are kept between runs."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """The user's cache for this package, or `SCENEPARSE_CACHE` if that is set. It may not exist yet."""
    chosen = os.environ.get("SCENEPARSE_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("sceneparse")
