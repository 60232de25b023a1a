"""In place of `slicer.packaging`, which is new in Slicer 5.12. It runs the real pip."""

import slicer

_in_progress = False


def isPipInstallInProgress():
    return _in_progress


def pip_install(requirements, *, blocking=True, requester=None, completedCallback=None):
    global _in_progress

    def finish(status):
        global _in_progress
        _in_progress = False
        completedCallback(status)

    arguments = ["install", *([requirements] if isinstance(requirements, str) else requirements)]
    if blocking or slicer.app.testingEnabled():  # which also means that nobody is called back
        slicer.util.executePythonModule("pip", arguments)
    elif _in_progress:
        raise RuntimeError("another pip is still running")
    else:
        slicer.util.executePythonModule("pip", arguments, blocking=False, completedCallback=finish)
        _in_progress = True
