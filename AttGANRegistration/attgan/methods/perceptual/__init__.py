"""The perceptual network, which tells tissues apart in a brain. It serves the GAN's loss and the refinement."""
