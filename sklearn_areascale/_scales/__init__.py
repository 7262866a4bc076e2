"""Area scale spaces as pixel features, and how their scales are chosen."""
