"""`python -m twinsim`."""

from twinsim.cli import main

main()
