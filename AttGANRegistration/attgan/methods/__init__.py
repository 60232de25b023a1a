"""The algorithms. Each takes a `Pyramid` and an `Estimate`, and gives a better estimate. `pipeline` orders them."""
