"""From one checked image to numbers that describe it or its pixels. No scikit-learn conventions."""
