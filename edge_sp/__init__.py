"""The edge: it keeps mail and multiplies masked uploads, and can read neither."""
