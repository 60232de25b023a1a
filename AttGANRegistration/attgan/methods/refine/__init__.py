"""The refinement: greedy, diffeomorphic steps up a metric, with a discrete search for large motion."""
