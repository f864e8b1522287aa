"""Whatever differs between Linux, macOS and Windows. Other packages use only the modules that are named for a job."""
