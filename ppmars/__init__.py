"""Plumbing that the three commands share: errors, stored state and the terminal."""
