"""Ways to run a group: real nodes in one process or in many, or the bare arithmetic."""
