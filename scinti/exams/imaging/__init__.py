"""The image processing that all examinations share."""
