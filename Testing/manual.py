"""The manual's pages, for the tests that read them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]


def examples(*pages):
    """The Python blocks of these pages as one script. A page goes by its path under docs, without the suffix."""
    texts = ((DOCS / f"{page}.md").read_text("utf-8") for page in pages)
    return "\n".join(block for text in texts for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL))
