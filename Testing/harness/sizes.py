"""In pixels. The tests give the real application the same sizes."""

VIEW_SIZE = (600, 480)
LAPTOP_PANEL = (420, 392)  # the least that Slicer leaves a module at 1366 x 768, with the Data Probe open
