"""JSON from a file that anyone may have written."""

from __future__ import annotations

import json
from typing import Any

_DEEPEST = 64


def parse_json(text: str | bytes) -> Any:
    """Raises only ValueError. Deep nesting would overflow the stack: here, or in whatever walks the result later."""
    too_deep = ValueError(f"it is nested more than {_DEEPEST} levels deep")
    try:
        document = json.loads(text)
    except RecursionError:
        raise too_deep from None
    level = [document]
    for _ in range(_DEEPEST):
        members = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        level = [member for group in members for member in group]
    if level:
        raise too_deep
    return document
