"""Dataset folders of every layout, read into one `Dataset` type."""
