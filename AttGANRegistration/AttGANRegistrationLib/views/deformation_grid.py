"""Kept only until the entry file calls `layers.watch_scene`."""

from AttGANRegistrationLib.views.watching import _drop_orphans as hide_orphans
from AttGANRegistrationLib.views.watching import _resume as resume

__all__ = ["hide_orphans", "resume"]
