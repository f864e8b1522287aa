"""Whatever differs between Linux, macOS and Windows. Other packages use only the modules that are named for a job."""

import sys

if sys.platform == "win32":
    from dsh_triage.system.windows import allow_long_paths

    allow_long_paths()
