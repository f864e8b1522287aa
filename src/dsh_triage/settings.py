"""The user's settings file."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Thresholds:
    """When repeated work counts as a detour."""
