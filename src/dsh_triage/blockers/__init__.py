"""What stops a user from going on with a session whose log DSH's reader may well accept."""
