"""Fork and rewind: going on from an earlier point of a session."""
