"""The features and the network that PixelClassifier uses by default."""
