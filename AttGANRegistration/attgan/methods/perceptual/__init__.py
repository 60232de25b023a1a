"""The perceptual network, which tells tissues apart in a T1 brain. It serves the GAN's loss and the refinement."""
