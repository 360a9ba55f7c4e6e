"""Users' own Python files: reading them, running them, and fitting their modules into slots."""
