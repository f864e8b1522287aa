"""The JavaScript plugin that DSH loads, and its installer."""

from pathlib import Path

PLUGIN_SCRIPT = Path(__file__).resolve().with_name("dsh-triage.mjs")
"""The part that runs inside DSH."""
