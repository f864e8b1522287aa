"""Find, explain and mend what went wrong in a DeepSeek Harness session."""
