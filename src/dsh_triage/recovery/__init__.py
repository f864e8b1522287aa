"""Repairs, backups and resume: the only code that changes a store."""
