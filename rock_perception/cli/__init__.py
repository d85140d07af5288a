"""The `rock-perception` command. Commands import what they need only when they run."""
