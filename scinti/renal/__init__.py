"""The renal package."""
