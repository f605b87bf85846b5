"""Figures: `style` for a study's own plots, `standard` for those that every study gets."""
