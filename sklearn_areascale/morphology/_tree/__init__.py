"""How component trees are built, and the passes over them."""
