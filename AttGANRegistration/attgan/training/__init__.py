"""Training of the attentional GAN, from volumes that are already loaded."""
