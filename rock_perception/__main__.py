"""`python -m rock_perception` is the `rock-perception` command."""

from rock_perception.cli.app import main

main()
