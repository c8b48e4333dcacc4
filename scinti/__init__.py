"""Numbers and likelihoods from planar lung scans and renograms."""

__version__ = "0.1.0"
