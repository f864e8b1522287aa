"""The user's own DSH: finding it, starting it where it can do no harm, and asking it about logs."""
