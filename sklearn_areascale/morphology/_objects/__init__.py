"""The steps of `label_objects`, in order: `levels`, `edges`, `lightness`, `selection`, `outlines`."""
