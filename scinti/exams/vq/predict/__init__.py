"""The recipes, the labels and the bundled models."""
