"""Labelled synthetic studies."""
