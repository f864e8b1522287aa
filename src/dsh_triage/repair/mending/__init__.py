"""Turns a faulty log into a sound one, in memory. One module for each family of repairs; `engine` runs them."""
