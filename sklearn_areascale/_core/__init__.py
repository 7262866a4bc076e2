"""One checked image, its grey levels and its neighbours: what every layer needs. No scikit-learn."""
