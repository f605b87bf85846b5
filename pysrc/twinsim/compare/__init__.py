"""What it means for two results to be equal, and the verdicts that a comparison can reach."""
