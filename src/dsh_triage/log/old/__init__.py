"""Formats v0 to v3: decoding their rows and converting them to V4 events, as DSH does."""
