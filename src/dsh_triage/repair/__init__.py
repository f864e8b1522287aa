"""Works out what would repair a session."""
