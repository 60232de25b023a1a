"""Point lists: Slicer's markups and tables."""
