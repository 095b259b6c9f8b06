"""What a count and a request cost."""
