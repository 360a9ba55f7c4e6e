"""The figures that need weights and images: detections side by side, heat maps and feature maps."""
