"""Continues sessions through the real DSH, with an empty submit."""

from pathlib import Path

PLUGIN_SCRIPT = Path(__file__).resolve().parents[2] / "plugin" / "dsh-triage.mjs"
"""The part that runs inside DSH."""
