"""Training of the network that reads a SPECT. It shares its verdicts and their loss with the planar network."""
