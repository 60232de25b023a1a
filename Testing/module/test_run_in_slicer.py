"""Testing/run_in_slicer.py treats a script as `Slicer --python-script` does."""

from module.helpers import run_in_slicer


def test_a_script_gets_its_arguments_the_consoles_names_and_its_exit_status(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys\n"
        "print(__name__, sys.argv[1:], getNode('Red*').GetScene() is slicer.mrmlScene)\n"
        "print(slicer.app.layoutManager().sliceViewNames())\n"
        "slicer.util.exit(3)\n"
    )
    finished = run_in_slicer(script, "a b", "--flag")
    assert finished.stdout.splitlines() == ["__main__ ['a b', '--flag'] True", "('Green', 'Red', 'Yellow')"]
    assert (finished.returncode, finished.stderr) == (3, "")


def test_an_exception_is_printed_and_fails(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("slicer.util.loadVolume('absent.nrrd')\n")
    finished = run_in_slicer(script)
    assert finished.returncode == 1
    assert "Failed to load node from file: absent.nrrd" in finished.stderr
