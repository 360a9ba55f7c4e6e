"""YOLOv5 (anchor-free), v7, v8 and 11."""
