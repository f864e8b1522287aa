"""Text, JSON and exports."""
