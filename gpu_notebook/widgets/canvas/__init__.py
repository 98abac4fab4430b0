"""`gn.Canvas` and `gn.animate`: arrays as moving pictures, with controls."""
