"""`python -m calwire` is the command line."""

from calwire.cli import main

main()
