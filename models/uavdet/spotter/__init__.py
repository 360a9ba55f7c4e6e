"""Spotter: a small convolutional detector for tiles, which marks the centres of targets on one map."""
