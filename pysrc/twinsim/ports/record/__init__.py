"""The R side of a check as a file, so that the check runs where there is no R."""
