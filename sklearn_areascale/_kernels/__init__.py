"""Cython kernels. They release the GIL and trust their input: `morphology` and the estimators check it."""
