"""Mends what blocks a session whose log already passes the check."""
