"""The process that does long jobs for Slicer, and the files through which the two talk."""
