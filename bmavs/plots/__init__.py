"""Figures. These modules import matplotlib, so import them only when about to draw."""
