"""What ObjectSegmenter and SizeSegmenter add to the finder."""
