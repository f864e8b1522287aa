"""Works out what would mend a session."""
