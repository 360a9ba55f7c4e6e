"""Planning the stages of a suite, and running the missing ones."""
