"""What the Snakefile imports. It is kept light, since a build with nothing to do pays for it."""
