"""The finder, taught from outlined objects or from dots."""
