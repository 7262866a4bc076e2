"""The features and the augmentation of HatFeatures and TextureClassifier."""
