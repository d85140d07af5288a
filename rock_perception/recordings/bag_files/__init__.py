"""The files that bags are made of, whole or cut off. Each gives its topics and its messages."""
