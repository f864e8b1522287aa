"""Whatever takes time, done in other processes. Nothing here imports Textual, so the workers start before it loads."""
