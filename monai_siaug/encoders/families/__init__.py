"""One library of networks for each file. Each has `build(blueprint, weights, zero_init) -> Encoder`."""

from monai_siaug.catalogue import Catalogue

FAMILIES = Catalogue(__name__)
