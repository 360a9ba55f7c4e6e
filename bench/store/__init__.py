"""Content keys, records and lock files."""
