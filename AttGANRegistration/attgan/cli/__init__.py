"""The `attgan` command. Torch is imported only once a command runs, so help and mistakes answer at once."""
