"""Captions to mentions, counts and relations."""

from sceneparse.text.reader import MAX_CAPTION_LENGTH, CaptionReader

__all__ = ["MAX_CAPTION_LENGTH", "CaptionReader"]
