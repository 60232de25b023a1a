"""How good a registration is, and the repair of its folds. Needs only numpy and scipy."""
