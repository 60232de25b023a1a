"""Between nodes and the engine's arrays. Reading changes no node."""
