"""Repairs of what stops the next request of a session whose log is sound."""
