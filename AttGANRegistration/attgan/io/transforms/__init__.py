"""Transform files: ITK's, and displacement fields."""
