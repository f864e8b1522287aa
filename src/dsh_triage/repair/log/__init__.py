"""Repairs of a log: one module for each family of them. `engine` runs them, in memory."""
