"""Search, filters and other questions asked of logs."""
