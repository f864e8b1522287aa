"""The single pass over a log, and the workers and cache around it."""
