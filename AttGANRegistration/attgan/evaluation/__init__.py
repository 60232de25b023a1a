"""The thesis's measures of a method, over a list of pairs. Of these files only `pair` needs torch."""
