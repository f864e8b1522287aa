"""The demonstration store."""
