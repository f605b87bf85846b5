"""Runs replicates. It knows no R, no plotting and no Snakemake."""
