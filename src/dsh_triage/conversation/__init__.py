"""A log read as a conversation: what was said, called and spent."""
