"""Every rule, declared once."""
