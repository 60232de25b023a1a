"""Everything that touches Slicer. Nothing here imports torch: registration runs in a worker process."""
