"""Signals of work that the agent repeated without learning anything."""
