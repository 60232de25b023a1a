"""Which names the stand-ins may have, and how that is checked against the source. See docs/reference/development.md."""
