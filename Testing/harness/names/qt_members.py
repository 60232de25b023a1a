"""Which of PyQt5's classes `qt` offers, and which of their members PythonQt does not wrap or Qt 6 has dropped."""

import ast
import functools
import re
from pathlib import Path

from PyQt5 import QtCore, QtGui, QtWidgets

LIST = Path(__file__).with_name("qt.txt")
_FROM_PYTHONQT_ITSELF = {"children", "disconnect", "findChild", "findChildren", "metaObject", "parent", "property"}
_FROM_PYTHONQT_ITSELF |= {"inherits", "setParent", "setProperty", "singleShot", "tr"}


@functools.cache
def listed():
    """{class name: the names that it must not offer}"""
    rows = (line.split() for line in LIST.read_text().splitlines() if not line.startswith("#"))
    return {name: set(refused) for name, *refused in rows}


def pyqt_class(name):
    return next(getattr(part, name) for part in (QtCore, QtGui, QtWidgets) if hasattr(part, name))


def require_offered(native_class, name):
    """Raises AttributeError for a member that PyQt5 has and Slicer's `qt` may lack."""
    owner = next((base for base in native_class.__mro__ if name in vars(base)), object)
    if owner.__module__.startswith("PyQt5.Qt") and name in listed().get(owner.__name__, (name,)):
        raise AttributeError(f"{owner.__name__}.{name} is not known to be in Slicer's qt module: see {LIST}")


def from_source(pythonqt, pyside6):
    """What `listed` should give, by PythonQt's wrappers for Qt 5.15 and by the type stubs of Qt 6's PySide6."""
    headers = "".join(path.read_text() for path in sorted(pythonqt.glob("generated_cpp_515/*_qt_[cg][ou]*/*.h")))
    wrappers = dict(re.findall(r"(?s)class PythonQtWrapper_(\w+) : public QObject(.*?)\n};\n\n", headers))
    stubs = (ast.parse((pyside6 / f"Qt{part}.pyi").read_text()) for part in ("Widgets", "Gui", "Core"))
    qt6 = {node.name: node for stub in stubs for node in stub.body if isinstance(node, ast.ClassDef)}
    refused = {}
    for name in listed():
        if name not in wrappers or name not in qt6:
            raise LookupError(f"{name} is not in both PythonQt and Qt 6")
        native = pyqt_class(name)
        family = [base.__name__ for base in native.__mro__ if base.__name__ in wrappers]
        wrapped = set(
            re.findall(r"(?:py_q_|static_\w+?_|\b)([A-Za-z]\w*)(?:\(| = )", "".join(map(wrappers.get, family)))
        )
        wrapped |= _FROM_PYTHONQT_ITSELF | _known_to_moc(native)
        kept = _declared_in_stub(qt6, name)
        public = (it for it in dir(native) if it in vars(native) and not it.startswith("_"))
        spellings = {it: {it, it.rstrip("_")} for it in public if not isinstance(getattr(native, it), type)}
        refused[name] = {member for member, either in spellings.items() if not (either & wrapped and either & kept)}
    return refused


def _declared_in_stub(classes, name):
    own = {getattr(node, "name", getattr(node, "id", "")) for node in ast.walk(classes[name])}
    bases = (ast.unparse(base).rpartition(".")[2] for base in classes[name].bases)
    return own.union(*(_declared_in_stub(classes, base) for base in bases if base in classes))


def _known_to_moc(native):
    """Slots, signals, properties and registered enums need no wrapper."""
    if native is QtCore.Qt:
        return set(dir(native))
    if not (meta := getattr(native, "staticMetaObject", None)):
        return set()
    names = {meta.method(index).name().data().decode() for index in range(meta.methodCount())}
    names |= {meta.property(index).name() for index in range(meta.propertyCount())}
    enums = map(meta.enumerator, range(meta.enumeratorCount()))
    return names | {enum.key(index) for enum in enums for index in range(enum.keyCount())}
