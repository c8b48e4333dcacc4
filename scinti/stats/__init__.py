"""Accuracy of scores against true labels. Pure functions on arrays; a higher score always means positive."""
