"""Faster ways to the same results on a CPU. Counting, exporting and the papers' FPS never take them."""
