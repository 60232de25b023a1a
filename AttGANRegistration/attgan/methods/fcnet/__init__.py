"""FCNet: a small network from latent vectors to fields, fitted to the images at hand, with no training set."""
