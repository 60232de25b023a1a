"""All that is decided unasked. Each function turns measurements into a `Decision`, which the report lists."""
