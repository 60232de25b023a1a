"""A Python that holds only what Slicer bundles, for tests of installing and of working with nothing installed."""

import sysconfig
import venv
from pathlib import Path

NOT_IN_SLICER = (
    "torch",
    "functorch",
    "numba",
    "llvmlite",
    "safetensors",
    "nibabel",
    "h5py",
    "tqdm",
    "attgan",
    "__editable__",
)


def create(folder, without=()):
    """Returns its `python`, its empty site-packages, and the folder of links through which it sees all the rest.

    pip will not uninstall what lies behind those links, because that is outside the new environment.
    """
    venv.create(folder / "python", symlinks=True)
    site = Path(sysconfig.get_path("purelib", vars={"base": folder / "python"}))
    bundled = folder / "bundled"
    bundled.mkdir()
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if not entry.name.lower().startswith((*NOT_IN_SLICER, *without)):
            (bundled / entry.name).symlink_to(entry)
    (site / "bundled.pth").write_text(f"{bundled}\n")
    return folder / "python" / "bin" / "python", site, bundled
