"""The mathematics of a fitted posterior: arrays in, arrays out."""
