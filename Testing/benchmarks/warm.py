"""Times `attgan register`, from files to files, in a process that has run it once. `speed.py` and `wide.py` run it."""

import json
import sys
import time
from pathlib import Path

from attgan.cli.main import main

COMMAND = ["register", "fixed.nii.gz", "moving.nii.gz", "-o", ".", "--overwrite", "--preset", sys.argv[1]]

for _ in range(2):
    started = time.perf_counter()
    if main(COMMAND):
        sys.exit(1)
Path("cost.json").write_text(json.dumps({"seconds": time.perf_counter() - started}))
