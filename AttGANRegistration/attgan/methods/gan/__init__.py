"""The attentional GAN: its generator registers, and its discriminator is used only in training."""
