"""What each pane says, as plain data."""
