"""Drives the real DSH offline, and builds logs by hand."""
