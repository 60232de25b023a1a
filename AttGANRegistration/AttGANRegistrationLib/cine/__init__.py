"""A cine: from its nodes to the worker, and back as sequences that play with it."""
