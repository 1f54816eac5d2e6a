"""One augmentation for each file, named as in params.yaml.

Each has `apply(images, views)`, for square images [n, 1, side, side] from 0 to 1, and draws every image's own
parameters.
"""

from monai_siaug.catalogue import Catalogue

AUGMENTATIONS = Catalogue(__name__)
