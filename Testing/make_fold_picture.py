"""Make the picture of docs/views.md: a planted fold from afar, close up and in 3D.

Usage: python Testing/run_in_slicer.py Testing/make_fold_picture.py
"""

from pathlib import Path

import numpy as np
from PIL import Image

from AttGANRegistrationLib.views import layers
from module.helpers import pixels
from module.view_scenes import WIDE_FOLD, add_folded, look_at, show_only, three_d_pixels

result = add_folded()
show_only(result, grid=True, folds=True)
look_at()
pictures = [pixels()]
layers.jump_to_fold(result, 1)
look_at(WIDE_FOLD, span=32)
pictures += [pixels(), three_d_pixels()]
Image.fromarray(np.hstack(pictures).astype(np.uint8)).save(Path(__file__).parents[1] / "Resources/Screenshots/fold.png")
