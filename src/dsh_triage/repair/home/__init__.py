"""Repairs of what lies around a log in its home."""
