"""Weights and images to detections in original pixels."""
