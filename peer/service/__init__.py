"""All that a member can do, as one typed API, and the process that serves it."""
