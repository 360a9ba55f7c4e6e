"""Using a trained model: on images and video, and outside this project."""
