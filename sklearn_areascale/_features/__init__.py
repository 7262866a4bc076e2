"""Feature extraction on checked images. The estimators above add scikit-learn's conventions."""
