"""The initialisation and the iterations of FuzzyCMeans and ICMSegmenter."""
