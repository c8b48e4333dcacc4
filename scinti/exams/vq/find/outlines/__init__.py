"""The lungs' outlines, from their edges. Shares and Scott's parameters are measured in them."""
