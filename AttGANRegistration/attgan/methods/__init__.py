"""The stages of a registration. Each takes a `Pair`, an `Estimate` and a callback, and returns a better estimate."""
