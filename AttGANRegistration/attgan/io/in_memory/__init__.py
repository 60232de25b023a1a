"""Images of other libraries, a library to a file. `conversion` takes any of them, and makes results of their type."""
