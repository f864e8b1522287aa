"""The JavaScript plugin that DSH loads, and its installer."""
