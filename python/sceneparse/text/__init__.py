"""Captions to mentions, counts and relations."""
