"""What DSH's formats allow: values, shapes, event types and versions."""
