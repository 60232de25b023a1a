"""Folders of results, which appear whole and never replace a file of the user's."""
