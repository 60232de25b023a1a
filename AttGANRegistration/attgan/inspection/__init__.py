"""Judges any transform, with numpy and scipy alone, so that it works in a Slicer with nothing installed."""
