"""Figures: `style` for a study's own plots, `standard` for those that every study gets."""

# Here, and not in `standard`, so that the config can be checked without importing plotnine.
NAMES = ("performance", "boxplot", "lollipop", "zip", "heatmap", "nested_loop", "agreement")
