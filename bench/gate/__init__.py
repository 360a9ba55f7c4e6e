"""`bench check`: today's figures against a baseline file."""
