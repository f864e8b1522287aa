"""Bytes to frames to rows to events, and back."""
