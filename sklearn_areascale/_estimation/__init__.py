"""What the estimators share: reading X and y, the base classes, the pixel contract and its driver."""
