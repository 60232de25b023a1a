"""The one pipeline that the panel, the console, Python, the command line and a batch all call. It imports torch."""

from attgan.pipeline.pair import register, warp

__all__ = ["register", "warp"]
