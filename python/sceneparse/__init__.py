"""Parse a photo and its captions into a consistent scene."""
