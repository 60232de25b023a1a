"""A file that another program holds open on Windows."""

import errno
from pathlib import Path


def hold_open(monkeypatch, held):
    """As Excel does on Windows: the file can be read, but not moved or replaced."""
    move = Path.replace

    def refuse(source, target):
        if held in (source, target):
            raise PermissionError(errno.EACCES, "The process cannot access the file")
        return move(source, target)

    monkeypatch.setattr(Path, "replace", refuse)
