"""The packages that the worker needs and Slicer does not bundle: finding, installing, checking and repairing them."""
