"""The stats package."""
