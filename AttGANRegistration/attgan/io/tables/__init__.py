"""The tables that users write: pairs, cases and label names."""
