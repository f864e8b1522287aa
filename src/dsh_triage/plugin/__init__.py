"""The JavaScript package that DSH loads, and its installer."""

from pathlib import Path

PLUGIN_SCRIPT = Path(__file__).resolve().with_name("dsh-triage.mjs")
"""The entry of the part that runs inside DSH."""
