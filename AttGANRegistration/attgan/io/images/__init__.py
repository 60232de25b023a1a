"""Image files, a format to a file. `volumes`, `stacks` and `cines` read any of them."""
