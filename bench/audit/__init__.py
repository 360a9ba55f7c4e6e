"""Looking at a dataset's images: scenes, splits that keep them apart, and leakage between splits."""
