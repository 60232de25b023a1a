"""From nodes to the types of the engine. Nothing here changes a node."""
