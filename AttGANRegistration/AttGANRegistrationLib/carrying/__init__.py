"""New nodes that are copies of others, taken through a transform."""
