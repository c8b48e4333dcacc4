"""Defines and trains the network that reads segments. `make networks` runs it; no analysis imports it."""
