"""The ways in which a file can fail to give a picture."""

from monai_siaug.errors import SiaugError


class NotAnImage(SiaugError):
    """The file was never meant to hold a picture, so nothing is lost by skipping it."""


class Mask(NotAnImage):
    """A picture of a few flat greys, such as the lung outlines that data sets keep beside their films."""


class UnreadableImage(SiaugError):
    """The file should hold a picture, but we cannot get a trustworthy one out of it."""
