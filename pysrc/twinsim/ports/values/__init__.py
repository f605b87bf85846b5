"""What the two sides return, brought into one form and lined up."""
