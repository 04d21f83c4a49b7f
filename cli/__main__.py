"""`python -m kgseg.cli`."""

from kgseg.cli.main import main

main()
