"""DINO with six small local crops beside the two global views."""

from monai_siaug.methods.dino import DINO


class DINOWithLocalCrops(DINO):
    local_crops = 6


METHOD = DINOWithLocalCrops
