"""Whether a transform aligns its images, and where not, without labels: by a fresh local search."""
