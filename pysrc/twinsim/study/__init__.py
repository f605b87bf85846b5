"""What a study is: its definition, and how its files are loaded, bound and validated."""
