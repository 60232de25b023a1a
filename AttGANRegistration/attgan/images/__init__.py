"""Images as arrays: intensity, masks, field of view, resampling, cines and similarity metrics. No torch, no files."""
