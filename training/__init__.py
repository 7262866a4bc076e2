"""Train the object finder's networks on generated scenes: `make model`."""
