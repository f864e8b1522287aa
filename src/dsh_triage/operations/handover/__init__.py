"""A small, fresh session that knows what an old one knew."""
