"""The commands behind the workflow's rules: `python -m twinsim.stages REQUEST LOG`."""
