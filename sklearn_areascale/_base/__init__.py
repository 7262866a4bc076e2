"""What all estimators share: base classes, the parts of meta-estimators, callers and stored models."""
