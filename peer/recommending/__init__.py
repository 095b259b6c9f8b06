"""From a count and sums to a list: ranking, the Poisson model and permissions."""
