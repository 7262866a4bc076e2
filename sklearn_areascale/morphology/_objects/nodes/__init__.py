"""The nodes of an image's component trees, and their features."""
