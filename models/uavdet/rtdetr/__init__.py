"""RT-DETR (Zhao et al., CVPR 2024)."""
