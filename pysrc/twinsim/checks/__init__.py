"""Whether Python, R and theory agree: for a study (`study`), and for one function (`ports`)."""
