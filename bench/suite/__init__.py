"""Suite files, and their expansion into the rows of tables."""
