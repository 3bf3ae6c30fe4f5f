"""`membench tune`: a grid of recall settings, scored with no model."""
