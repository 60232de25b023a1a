"""Carries images, labels and points through a chain of transforms, with numpy and scipy alone."""
