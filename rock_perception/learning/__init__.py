"""The networks and their training. Only this package imports torch."""
