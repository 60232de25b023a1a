"""The stand-ins have only the names of the committed list, which Testing/check_stand_ins.py holds to the source."""

import ctk
import pytest
import qt
import slicer

from harness import application, pythonqt
from harness.names import inventory
from harness.names.declarations import Source

FORM = """<ui version="4.0"><class>Form</class>
<widget class="qMRMLWidget" name="form"><widget class="{widget}" name="child">{setting}</widget></widget>
<customwidgets>
 <customwidget><class>qMRMLWidget</class><extends>QWidget</extends><header>qMRMLWidget.h</header></customwidget>
 <customwidget>
  <class>qMRMLNodeComboBox</class><extends>QWidget</extends><header>qMRMLNodeComboBox.h</header>
 </customwidget>
</customwidgets>
<connections><connection>
 <sender>form</sender><signal>{signal}</signal><receiver>child</receiver><slot>{slot}</slot>
</connection></connections></ui>"""

HEADER = """
class EXPORT qExample : public QWidget
{
  Q_OBJECT
  Q_PROPERTY(bool open READ open WRITE setOpen)
public:
  Q_INVOKABLE bool open() const;
  void setOpen(bool);
  /// Q_INVOKABLE void planned();
  Q_INVOKABLE int count() const { return 0; }
public slots:
  virtual void reset(int to = 0);
signals:
  void renamed(const QString& name, vtkMRMLNode* node);
protected slots:
  void tidy();
};
"""


def test_every_public_name_of_every_stand_in_is_on_the_list():
    """To add one: python Testing/check_stand_ins.py SLICER_SOURCE CTK_SOURCE --write"""
    present = {
        (owner, name): kind
        for owner, stand_in in inventory.stand_ins().items()
        for name, kind in inventory.public_names(owner, stand_in).items()
    }
    assert present == {key: inventory.KINDS.get(kind, kind) for key, kind in inventory.listed().items()}


def test_the_source_check_takes_only_what_python_can_reach(tmp_path):
    (tmp_path / "qExample.h").write_text(HEADER)
    members = Source({"Example": tmp_path}).cpp_members("qExample")
    assert {name: kind for name, (kind, _file) in members.items()} == {
        "open": "property",
        "count": "invokable",
        "reset": "slot",
        "renamed(QString,vtkMRMLNode*)": "signal",
    }


@pytest.mark.parametrize(
    "slip",
    [
        "slicer.app.noSuchName",
        "slicer.modules.noSuchName",
        "slicer.modules.attganregistration.noSuchName",
        "slicer.app.layoutManager().noSuchName",
        "setattr(slicer.app.layoutManager(), 'noSuchName', 1)",
        "slicer.qMRMLNoSuchWidget",
        "ctk.ctkNoSuchWidget",
        "slicer.loadVolume",  # only the wheel has it
        "slicer.qMRMLNodeComboBox().setNodeTypes",  # in C++, but no slot
        "slicer.qMRMLNodeComboBox().currentIndex",  # it is no QComboBox
        "slicer.qMRMLNodeComboBox().currentNodeChanged",  # overloaded
        "ctk.ctkCollapsibleButton().setCollapsed",
        "ctk.ctkCollapsibleButton().title",  # it is no QGroupBox
        "qt.QRegExp",  # dropped by Qt 6, as are the next three
        "qt.QApplication.desktop",
        "qt.Qt.MidButton",
        "qt.QPalette.Background",
        "qt.QLabel().pyqtConfigure",  # PyQt5's own, as are the next two
        "qt.QDateTime().toPyDateTime",
        "qt.pyqtSignal",
        "qt.QVBoxLayout().getContentsMargins",  # not wrapped
    ],
)
def test_a_name_that_slicer_may_lack_raises(slip):
    with pytest.raises(AttributeError):
        eval(slip, {"ctk": ctk, "qt": qt, "slicer": slicer})


def test_a_stand_in_takes_no_keyword_arguments():
    with pytest.raises(TypeError):
        slicer.app.layoutManager().sliceWidget(name="Red")


def load_form(folder, **changes):
    parts = {"widget": "qMRMLNodeComboBox", "setting": "", "signal": "mrmlSceneChanged(vtkMRMLScene*)"}
    parts |= {"slot": "setMRMLScene(vtkMRMLScene*)"} | changes
    (folder / "form.ui").write_text(FORM.format(**parts))
    return slicer.util.loadUI(str(folder / "form.ui"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"setting": '<property name="noneAllowed"><bool>true</bool></property>'}, "no property noneAllowed"),
        ({"widget": "QLabel", "setting": '<property name="num"><number>1</number></property>'}, "no property num"),
        ({"widget": "qMRMLTreeView"}, "no widget qMRMLTreeView"),
        ({"signal": "sceneChanged(vtkMRMLScene*)"}, "no signal"),
        ({"slot": "addAttribute(QString,QString)"}, "no slot"),
    ],
)
def test_a_form_with_a_slip_that_slicer_would_ignore_raises(tmp_path, change, message):
    with pytest.raises(AttributeError, match=message):
        load_form(tmp_path, **change)


def test_every_form_of_the_module_passes_those_checks():
    paths = list((application.MODULE_FOLDER / "Resources" / "UI").glob("*.ui"))
    assert len(paths) >= 2
    assert all(isinstance(slicer.util.loadUI(str(path)), pythonqt.Wrapper) for path in paths)
