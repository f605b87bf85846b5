"""`twinsim harvest`: recordings of a package, from the calls in its examples and tests."""
