"""The tables, starts and label fields behind FuzzyCMeans and ICMSegmenter."""
