"""Disk use, and taking away what is no longer wanted."""
