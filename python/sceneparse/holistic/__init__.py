"""The holistic CRF: evidence to Scene, and its training."""
