"""What SizeSegmenter adds to the objects that it sorts."""
