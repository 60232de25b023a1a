"""Times the panel's Apply, from the click until the result is shown, with a warm worker. `speed.py` runs it.

Usage: python Testing/run_in_slicer.py Testing/benchmarks/apply.py PRESET, in a folder with the two images.
"""

import json
import re
import sys
import time
from pathlib import Path

import qt
import slicer

from attgan.io.images.itk_writing import write_field
from AttGANRegistrationLib.scene.transforms import TransformCopy
from AttGANRegistrationLib.scene.volumes import own_grid
from module.helpers import pick

panel = slicer.modules.attganregistration.widgetRepresentation().self()
ui, logic = panel.ui, panel.logic


def apply():
    started = time.perf_counter()
    ui.applyButton.click()
    while ui.cancelButton.enabled:
        slicer.app.processEvents(qt.QEventLoop.WaitForMoreEvents)
    return time.perf_counter() - started


fixed, moving = (slicer.util.loadVolume(Path(f"{role}.nii.gz").resolve()) for role in ("fixed", "moving"))
pick(ui.presetComboBox, sys.argv[1])
ui.fixedSelector.setCurrentNode(fixed)
ui.movingSelector.setCurrentNode(moving)
apply()
seconds, result = apply(), logic.results()[1]
for name, node, volume in (("transform", result.transform, fixed), ("inverse", result.inverse, moving)):
    grid = own_grid(volume)
    write_field(TransformCopy(node).forward(grid, lambda share: None), grid, Path(f"{name}.nrrd"))
peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{logic.worker.pid}/status").read_text())[1]
cost = {"seconds": seconds, "gigabytes": int(peak) * 1024 / 1e9, "stages": result.report["seconds"]}
Path("cost.json").write_text(json.dumps(cost))
