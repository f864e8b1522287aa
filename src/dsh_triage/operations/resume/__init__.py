"""Continues sessions through the real DSH, with an empty submit."""
