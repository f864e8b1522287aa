"""A module for each command, with `ABOUT`, `add_arguments` and `run`. Nothing else lists the commands."""
