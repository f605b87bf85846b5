"""What the Snakefile uses to plan and start a build. It imports little, since every build pays."""
