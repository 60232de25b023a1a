"""Fold-free deformable image registration. Importing this package needs only numpy and scipy."""

__version__ = "0.7.0"
