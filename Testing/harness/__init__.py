"""A headless stand-in for the Slicer application, on Slicer's own libraries. See docs/reference/development.md."""
