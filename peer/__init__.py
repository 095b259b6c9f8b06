"""The device of a member: usage import, trust behaviours, ranking and the node."""
