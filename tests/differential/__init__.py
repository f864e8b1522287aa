"""Our verdict against the real DSH's, on logs with seeded random edits."""
