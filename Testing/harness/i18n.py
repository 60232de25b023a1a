"""In place of `slicer.i18n`."""

import inspect
from pathlib import Path

import slicer


def translate(context, text):
    return slicer.app.translate(context, text)


def getContext(sourceFile):
    """Only the innermost package counts: `panel/panel.py` has the context `panel.panel`."""
    path = Path(sourceFile)
    return f"{path.parent.name}.{path.stem}" if path.with_name("__init__.py").is_file() else path.stem


def tr(text):
    return translate(getContext(inspect.currentframe().f_back.f_code.co_filename), text)
