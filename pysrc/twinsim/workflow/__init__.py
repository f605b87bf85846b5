"""The stages of a build, which the Python API and the workflow's rules both call."""
