"""The arguments of a routine: as typed, as held, and as each language gets them."""
