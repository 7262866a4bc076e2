"""The loops of the object finder."""
