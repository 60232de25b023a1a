"""Check the harness's stand-ins against the source of what they stand in for. See docs/reference/development.md."""

import argparse
import inspect
import sys
from pathlib import Path

from harness import application
from harness.names import inventory, older_slicer, qt_members
from harness.names.declarations import Source
from harness.scene import MODULE_LOGICS

ONLY_IN_NEWEST = ("slicer.packaging",)


def declared(source, faults, skip=()):
    """A row for each name of each stand-in that `source` declares alike. The others are added to `faults`."""
    for owner, stand_in in sorted(inventory.stand_ins().items()):
        if owner in skip:
            continue
        is_cpp = inventory.is_cpp(owner)
        members = source.cpp_members(owner) if is_cpp else source.python_members(owner)
        real_base = _qt_base(source.ancestry(owner)[-1]) if is_cpp else None
        if is_cpp and (base := inventory.qt_base(stand_in)) and not issubclass(real_base, base):
            faults.append(f"{owner} is no {base.__name__}")
        for name, kind in sorted(inventory.public_names(owner, stand_in).items()):
            real, file = members.get(name, (None, None))
            if is_cpp and inventory.KINDS.get(real, real) == kind:
                yield owner, name, real, source.shown(file)
            elif is_cpp and not file and kind == "method" and hasattr(real_base, name):
                yield owner, name, "inherited", real_base.__name__
            elif not is_cpp and file and _parameters(getattr(stand_in, name, None)) <= set(real):
                yield owner, name, "python", source.shown(file)
            else:
                faults.append(f"{owner}.{name} is a {kind} here; the source has {real or 'none within reach'}")
    faults += [f"there is no module {name}" for name in MODULE_LOGICS if f"qSlicer{name}Module.h" not in source.files]


def _qt_base(name):
    """VTK's source is not read, so its widget counts as what it derives from."""
    return qt_members.pyqt_class("QOpenGLWidget" if name == "QVTKOpenGLNativeWidget" else name)


def _parameters(member):
    return set(inspect.signature(member).parameters) if inspect.isfunction(member) else set()


def compare(path, rows, write):
    """The faults of a committed list. Its opening comment stays."""
    lines = [line for line in path.read_text().splitlines() if line.startswith("#")]
    text = "\n".join(lines + [" ".join(map(str, row)) for row in rows]) + "\n"
    if write:
        path.write_text(text)
    return [] if text == path.read_text() else [f"{path.name} is out of date: run again with --write"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slicer", type=Path, help="the source of Slicer 5.12")
    parser.add_argument("ctk", type=Path, help="the source of CTK")
    parser.add_argument("--pytorch", type=Path, help="the source of the PyTorch extension")
    parser.add_argument("--oldest", type=Path, help="the source of Slicer 5.10")
    parser.add_argument("--qt", type=Path, nargs=2, metavar=("PYTHONQT", "PYSIDE6"), help="source; installed package")
    parser.add_argument("--write", action="store_true", help="bring the committed lists up to date")
    options, faults = parser.parse_args(), []

    roots = {"Slicer": options.slicer, "CTK": options.ctk}
    skip = () if options.pytorch else ("PyTorchUtilsLogic",)
    source = Source(roots | ({"SlicerPyTorch": options.pytorch} if options.pytorch else {}))
    kept = [line.split() for line in inventory.LIST.read_text().splitlines() if line.startswith(skip)]
    faults += compare(inventory.LIST, sorted([*kept, *map(list, declared(source, faults, skip))]), options.write)
    if options.qt:
        rows = [(name, *sorted(refused)) for name, refused in sorted(qt_members.from_source(*options.qt).items())]
        faults += compare(qt_members.LIST, rows, options.write)
    if options.oldest:
        absent = list(older_slicer.used_but_absent(application.MODULE_FOLDER, options.slicer, options.oldest))
        list(declared(Source(roots | {"Slicer": options.oldest}), absent, (*ONLY_IN_NEWEST, "PyTorchUtilsLogic")))
        faults += [f"not in the oldest Slicer: {fault}" for fault in absent]
    print("\n".join(faults) or f"All {len(inventory.listed())} names are in the source.")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
