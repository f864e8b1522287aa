"""What a user can have done to sessions, other than a repair."""
