"""The edge: it multiplies masked uploads that it cannot read."""
