"""What in a home's plugins, patch files, keys and settings stops DSH or its turns, and the edits that correct it."""
