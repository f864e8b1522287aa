"""What the explorer knows of the store and of the open log. No drawing here."""
