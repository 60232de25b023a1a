"""The turn between the engine's RAS and the LPS of ITK's files. It is its own inverse."""

import numpy as np

SIGNS = np.array([-1.0, -1.0, 1.0])
FLIP = np.diag([*SIGNS, 1.0])
