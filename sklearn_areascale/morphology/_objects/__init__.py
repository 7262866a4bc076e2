"""The steps of `label_objects`: `levels`, `noise`, `edges`, `lightness`, `selection` and `outlines`."""
