"""Mends what stops the next request of a session."""
