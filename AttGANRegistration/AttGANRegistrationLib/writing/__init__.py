"""From the types of the engine to new nodes."""
