"""A member online: it answers others, asks them, and keeps up with its groups."""
