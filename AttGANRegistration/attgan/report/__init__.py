"""Figures as tables, CSV, charts and one HTML page. Only `charts` needs more than numpy, scipy and pillow."""
