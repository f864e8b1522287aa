"""Planned, journalled changes: the only code that writes to a DSH home."""
