"""Turns values, rows and conversations into text for people. It knows no command."""
