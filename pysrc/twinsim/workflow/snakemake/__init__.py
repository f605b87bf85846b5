"""What joins the stages to Snakemake. `plan` is kept light, since every build imports it."""
