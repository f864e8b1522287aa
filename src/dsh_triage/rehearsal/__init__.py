"""Starts the user's DSH with their plugins on a copy of the home, takes one turn there, and finds what stops it."""
