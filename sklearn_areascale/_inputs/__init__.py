"""What X and y may be, and how results go back: axes, grey values, images and labels."""
