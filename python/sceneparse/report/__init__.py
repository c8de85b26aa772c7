"""Evaluation tables."""
