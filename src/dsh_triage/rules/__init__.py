"""The rule catalogue, and the checks by which DSH refuses a log."""
