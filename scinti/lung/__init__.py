"""The lung package."""
