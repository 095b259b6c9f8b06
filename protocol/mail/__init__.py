"""Storing and forwarding, so that no two people need be online together."""
