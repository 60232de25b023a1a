"""The `qt` stand-in does what PythonQt on Qt 5.15 was seen to do, or raises where PythonQt lets a slip pass."""

import sys
from pathlib import Path

import numpy as np
import pytest
import qt
import slicer


def finished_process(connect=lambda process: None):
    process = qt.QProcess()
    connect(process)
    process.start(sys.executable, ["-c", "print('hi')"])
    assert process.waitForFinished()
    return process


def test_a_property_is_an_attribute_that_hides_its_getter():
    edit, box = qt.QLineEdit("a"), qt.QComboBox()
    box.addItem("shown", "stored")
    assert (edit.text, box.count, box.currentData, qt.QTableWidget(2, 3).rowCount) == ("a", 1, "stored", 2)
    assert qt.QCheckBox().checked is False
    with pytest.raises(TypeError):
        edit.text()
    with pytest.raises(TypeError):
        box.currentData()


def test_other_getters_stay_calls():
    box = qt.QCheckBox()
    assert (box.isChecked(), box.isEnabled(), box.isVisible(), qt.QTimer().isActive()) == (False, True, False, False)
    assert qt.QVBoxLayout().count() == 0
    assert qt.QTableWidgetItem("a").text() == qt.QPlainTextEdit("a").toPlainText() == "a"


def test_a_property_is_set_by_assignment_or_setter_or_name():
    spin = qt.QSpinBox()
    spin.enabled = False
    spin.setObjectName("n")
    spin.setProperty("value", 4)
    assert (spin.property("enabled"), spin.name, spin.value) == (False, "n", 4)


def test_single_shot_is_set_by_its_setter_only():
    timer = qt.QTimer()
    with pytest.raises(AttributeError):
        timer.singleShot = True
    timer.setSingleShot(True)
    assert timer.isSingleShot()


def test_new_attributes_and_keyword_arguments_are_refused():
    with pytest.raises(AttributeError):
        qt.QLabel().mine = 1
    with pytest.raises(ValueError, match="keyword"):
        qt.QLabel(text="a")


def test_numpy_numbers_are_taken():
    bar, spin = qt.QProgressBar(), qt.QDoubleSpinBox()
    bar.setValue(np.int64(4))
    spin.setValue(np.float32(4.5))
    assert (bar.value, spin.value) == (4, 4.5)


def test_a_list_comes_back_as_a_tuple():
    box = qt.QComboBox()
    box.addItem("a", [1, 2])
    assert box.itemData(0) == (1, 2)


def test_a_slot_gets_as_many_arguments_as_it_takes():
    button, received = qt.QPushButton(), []
    button.connect("clicked(bool)", received.append)
    button.connect("clicked()", lambda *arguments: received.append(arguments))
    button.clicked.connect(lambda: received.append("none"))
    button.clicked.connect(lambda *arguments: received.append(arguments))
    button.clicked.connect(lambda checked=7: received.append(checked))
    button.click()
    assert received == [False, (), "none", (False,), False]


def test_overloaded_signals_send_numbers_and_cannot_be_indexed():
    box, spin, received = qt.QComboBox(), qt.QSpinBox(), []
    box.currentIndexChanged.connect(received.append)
    spin.valueChanged.connect(received.append)
    box.addItem("a")
    spin.setValue(3)
    spin.valueChanged.emit(5)
    assert received == [0, 3, 5]
    with pytest.raises(TypeError):
        box.currentIndexChanged[int]


def test_a_process_sends_its_exit_status_only_when_connected_by_signature(monkeypatch):
    received, printed = [], []
    monkeypatch.setattr(sys, "excepthook", lambda kind, *_: printed.append(kind))

    def connect(process):
        process.finished.connect(lambda *arguments: received.append(arguments))
        process.finished.connect(lambda code, status: received.append("never"))
        process.connect("finished(int,QProcess::ExitStatus)", lambda code, status: received.append((code, int(status))))

    assert finished_process(connect).state() == qt.QProcess.NotRunning
    assert received == [(0,), (0, 0)]
    assert printed == [TypeError]


def test_a_byte_array_gives_its_bytes_through_data_only():
    output = finished_process().readAllStandardOutput()
    assert (output.data(), str(output)) == (b"hi\n", r"b'hi\n'")
    with pytest.raises(TypeError):
        bytes(output)


def test_enums_are_flat_numbers():
    box = qt.QCheckBox()
    box.checked = True
    assert box.checkState() == qt.Qt.Checked == qt.Qt.CheckState.Checked == 2
    assert not hasattr(qt.Qt.Checked, "value")


def test_settings_come_back_as_text(tmp_path):
    (tmp_path / "settings.ini").write_text("[General]\nflag=false\n")
    settings = qt.QSettings(str(tmp_path / "settings.ini"), qt.QSettings.IniFormat)
    assert settings.value("flag") == "false"
    with pytest.raises(ValueError, match="keyword"):
        settings.value("flag", False, type=bool)


def test_a_child_is_found_by_class_and_name():
    parent = qt.QWidget()
    child = qt.QLabel(parent)
    child.name = "child"
    assert parent.findChild(qt.QLabel, "child") == child


@pytest.mark.parametrize(
    ("slip", "error"),
    [
        (lambda: qt.QPushButton().connect("cliked(bool)", print), AttributeError),
        (lambda: qt.QPushButton().connect("clicked(int)", print), AttributeError),
        (lambda: slicer.qMRMLNodeComboBox().connect("currentNodeChanged(vtkMRMLNode)", print), AttributeError),
        (lambda: qt.QProgressBar().setValue(41.7), TypeError),
        (lambda: qt.QLabel().setText(Path("a")), TypeError),
        (lambda: type("Mine", (qt.QLabel,), {})(), TypeError),
    ],
)
@pytest.mark.harness
def test_the_stand_in_is_stricter_than_pythonqt_elsewhere(slip, error):
    with pytest.raises(error):
        slip()
