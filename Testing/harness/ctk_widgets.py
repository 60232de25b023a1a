"""CTK's widgets."""

import re

from PyQt5 import QtCore, QtGui, QtWidgets

from harness.widgets import stored_property

_HEADER_HEIGHT = 25
_NO_LIMIT = QtWidgets.QWIDGETSIZE_MAX


class ctkCollapsibleButton(QtWidgets.QAbstractButton):
    """A header bar that is checked while it is open. Collapsing hides its children, so their `visible` is False."""

    contentsCollapsed = QtCore.pyqtSignal(bool)
    collapsed = QtCore.pyqtProperty(bool, lambda self: not self.isChecked(), lambda self, it: self.setChecked(not it))

    def __init__(self, parent=None):
        super().__init__(parent)
        self._hidden_by_collapse, self._forcing = set(), False
        self.setCheckable(True)
        self.setChecked(True)
        self.setContentsMargins(0, _HEADER_HEIGHT, 0, 0)
        self.toggled.connect(self._open)

    def paintEvent(self, _event):
        painter, bar = QtWidgets.QStylePainter(self), QtWidgets.QStyleOptionButton()
        bar.initFrom(self)
        bar.rect.setHeight(_HEADER_HEIGHT)
        painter.drawControl(QtWidgets.QStyle.CE_PushButtonBevel, bar)
        title = f"{'▸' if self.collapsed else '▾'}  {self.text()}"
        painter.drawText(bar.rect.adjusted(8, 0, 0, 0), QtCore.Qt.AlignVCenter | QtCore.Qt.TextShowMnemonic, title)

    def hitButton(self, position):
        return position.y() < _HEADER_HEIGHT

    def childEvent(self, event):
        if event.added() and event.child().isWidgetType():
            event.child().installEventFilter(self)
        if event.polished() and self.collapsed and event.child().isWidgetType():
            self._hide(event.child())

    def eventFilter(self, child, event):
        if event.type() == event.ShowToParent and self.collapsed:
            self._hide(child)
        elif event.type() == event.HideToParent and not self._forcing:
            self._hidden_by_collapse.discard(child)
        return False

    def _fit(self):
        height = _HEADER_HEIGHT + self.collapsedHeight
        self.setMinimumHeight(height if self.collapsed else 0)
        self.setMaximumHeight(height if self.collapsed else _NO_LIMIT)

    collapsedHeight = stored_property(int, "collapsedHeight", 14, _fit)  # of the empty frame below the header

    def _open(self, opened):
        self._fit()
        if opened:
            while self._hidden_by_collapse:
                self._hidden_by_collapse.pop().show()
        else:
            for child in self.findChildren(QtWidgets.QWidget, options=QtCore.Qt.FindDirectChildrenOnly):
                self._hide(child)
        self.contentsCollapsed.emit(not opened)

    def _hide(self, child):
        if not (child.isHidden() and child.testAttribute(QtCore.Qt.WA_WState_ExplicitShowHide)):
            self._hidden_by_collapse.add(child)
            self._forcing = True
            child.hide()
            self._forcing = False
            child.setAttribute(QtCore.Qt.WA_WState_ExplicitShowHide, False)  # or a later hide() would send no event


class ctkPathLineEdit(QtWidgets.QWidget):
    """`currentPathChanged` is sent only for a path that fits `nameFilters`, and so never for an emptied field."""

    Dirs, Files, Readable, Writable = 0x01, 0x02, 0x10, 0x20
    currentPathChanged = QtCore.pyqtSignal(str)
    validInputChanged = QtCore.pyqtSignal(bool)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._valid = False
        self._edit, browse = QtWidgets.QLineEdit(), QtWidgets.QToolButton()
        browse.setText("...")
        row = QtWidgets.QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(0)
        row.addWidget(self._edit)
        row.addWidget(browse)
        self._use_filters()
        self._edit.textChanged.connect(self._announce)

    def setCurrentPath(self, path):
        self._edit.setText(path)

    def _use_filters(self):
        suffixes = re.findall(r"\*\.(\w+)", " ".join(self.nameFilters))
        pattern = QtCore.QRegularExpression("|".join(rf".*\.{suffix}?" for suffix in suffixes) or ".+")
        self._edit.setValidator(QtGui.QRegularExpressionValidator(pattern, self))

    def _announce(self, path):
        was_valid, self._valid = self._valid, self._edit.hasAcceptableInput()
        if self._valid:
            self.currentPathChanged.emit(path)
        if self._valid != was_valid:
            self.validInputChanged.emit(self._valid)

    currentPath = QtCore.pyqtProperty(str, lambda self: self._edit.text(), setCurrentPath)
    filters = stored_property(int, "filters", Dirs | Files | Readable)
    nameFilters = stored_property("QStringList", "nameFilters", [], _use_filters)
    showHistoryButton = stored_property(bool, "showHistoryButton", True)
