"""Tables on disk: reading those that users saved, and writing ours."""
