"""Shows PyQt5 objects by the rules of PythonQt, the binding behind Slicer's `qt` module.

Where the two differ and imitating is not worth it, this raises: code that passes here should pass in Slicer.
"""

import functools
import inspect
import sys

from PyQt5 import QtCore

from harness.names.qt_members import require_offered

# PythonQt resolves `object.signal` to the overload with the fewest arguments here.
_ARGUMENTS_BY_NAME = {"finished": 1}
_KEPT_CALLBACKS = []  # PythonQt can hold the callback of a single shot long after it was called


def to_script(value):
    """A PyQt5 value, as a Slicer script would get it."""
    if isinstance(value, QtCore.QObject):
        wrapper = object.__new__(script_class(type(value)))
        object.__setattr__(wrapper, "_native", value)
        return wrapper
    if isinstance(value, QtCore.QByteArray):
        return QByteArray(value.data())
    if isinstance(value, list):
        return tuple(to_script(item) for item in value)
    return value


def to_native(value):
    return value._native if isinstance(value, (Wrapper, WrapperClass, QByteArray)) else value


def positional_only(function):
    def call(*arguments, **keywords):
        if keywords:
            raise ValueError(f"PythonQt takes no keyword arguments: {', '.join(keywords)}")
        return to_script(function(*map(to_native, arguments)))

    return call


def restrict(plain_class):
    """Gives a stand-in that is no QObject two of a wrapper's rules: no keyword arguments, and no new attributes."""

    def refusing_keywords(method):
        return functools.wraps(method)(lambda *arguments: method(*arguments))

    def set_attribute(self, name, value):
        if not name.startswith("_") and not inspect.isdatadescriptor(getattr(plain_class, name, None)):
            raise AttributeError(f"{plain_class.__name__}.{name} is not a Qt property")
        object.__setattr__(self, name, value)

    for name, method in inspect.getmembers(plain_class, inspect.isfunction):
        if not name.startswith("_"):
            setattr(plain_class, name, refusing_keywords(method))
    plain_class.__setattr__ = set_attribute


@functools.cache
def script_class(native):
    return WrapperClass(native.__name__, (Wrapper,), {"_native": native})


class QByteArray:
    """Gives its bytes through `data()` only."""

    def __init__(self, content=b""):
        self._native = QtCore.QByteArray(content)

    def data(self):
        return self._native.data()

    def __str__(self):
        return repr(self.data())


class Signal:
    def __init__(self, native, argument_count=None):
        self._native, self._argument_count = native, argument_count

    def emit(self, *arguments):
        self._native.emit(*map(to_native, arguments))

    def connect(self, slot):
        parameters = inspect.signature(slot).parameters.values()
        takes_any = any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters)
        accepted = None if takes_any else len(parameters)

        def deliver(*arguments):
            try:
                slot(*map(to_script, arguments[: self._argument_count][:accepted]))
            except Exception:  # as in Slicer, it is printed and never reaches whoever emitted the signal
                sys.excepthook(*sys.exc_info())

        self._native.connect(deliver)
        return True


class WrapperClass(type):
    """Constructors, enums and static methods."""

    def __call__(cls, *arguments, **keywords):
        if "_native" not in vars(cls):
            raise TypeError("the harness cannot call the overrides of a Qt subclass")
        return positional_only(cls._native)(*arguments, **keywords)

    def __getattr__(cls, name):
        member = getattr(cls._native, name)
        require_offered(cls._native, name)
        if name == "singleShot":
            return positional_only(_single_shot)
        return positional_only(member) if inspect.isroutine(member) else member


class Wrapper(metaclass=WrapperClass):
    """A QObject. Its Qt properties are attributes that hide their getters, and it takes no new attributes."""

    _native = QtCore.QObject

    def __eq__(self, other):
        return self._native is to_native(other)

    def __hash__(self):
        return id(self._native)

    def __getattr__(self, name):
        if qt_property := _find_property(self._native, name):
            return to_script(self._native.property(qt_property.name()))
        if name.startswith("_"):
            raise AttributeError(name)
        member = getattr(self._native, name)
        require_offered(type(self._native), name)
        if name == "currentNodeChanged":
            raise AttributeError(f"{name} sends a node or a bool: connect it by its signature")
        if isinstance(member, QtCore.pyqtBoundSignal):
            return Signal(member, _ARGUMENTS_BY_NAME.get(name))
        return positional_only(member) if callable(member) else member

    def __setattr__(self, name, value):
        qt_property = _find_property(self._native, name)
        if not qt_property or not qt_property.write(self._native, to_native(value)):
            raise AttributeError(f"{self.className()}.{name} is not a Qt property that takes {value!r}")

    def className(self):
        return type(self._native).__name__

    def connect(self, signature, slot):
        return signal_by_signature(self._native, signature).connect(slot)


def signal_by_signature(native, signature):
    """Raises for a signature that the class lacks, where PythonQt would return False and connect nothing."""
    normal = QtCore.QMetaObject.normalizedSignature(signature).data().decode()
    if native.metaObject().indexOfSignal(normal) < 0 and normal not in getattr(native, "_vtk_signals", ()):
        raise AttributeError(f"{type(native).__name__} has no signal {signature}")
    name, _, arguments = normal[:-1].partition("(")
    return Signal(getattr(native, name), len(arguments.split(",")) if arguments else 0)


def _single_shot(milliseconds, callback):
    _KEPT_CALLBACKS.append(callback)
    QtCore.QTimer.singleShot(milliseconds, callback)


def _find_property(native, name):
    meta = native.metaObject()
    index = meta.indexOfProperty("objectName" if name == "name" else name)
    # QTimer's static method of this name hides the property.
    return None if index < 0 or name == "singleShot" else meta.property(index)
