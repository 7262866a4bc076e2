"""Learn from labelled images which objects users mean."""
