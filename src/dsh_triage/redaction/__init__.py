"""A log with its structure kept and its content gone."""
