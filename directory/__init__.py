"""Builds the table in `peer/directory` from open data and our own labels. See docs/directory.md."""
