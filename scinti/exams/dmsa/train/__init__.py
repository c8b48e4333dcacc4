"""Defines and trains the network that outlines a DMSA scan. `make networks` runs it; no analysis imports it."""
