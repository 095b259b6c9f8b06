"""Live scoring and training: a ceremony among those online, and then masked sums."""
