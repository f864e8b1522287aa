"""Find, explain and repair what went wrong in a DeepSeek Harness session."""
