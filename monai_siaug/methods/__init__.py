"""One pretraining method for each file, named as in params.yaml. Each names its class as `METHOD`."""

from monai_siaug.catalogue import Catalogue

METHODS = Catalogue(__name__)
