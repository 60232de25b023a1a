"""The panel: a section to a file, each refreshed from the parameter node."""
