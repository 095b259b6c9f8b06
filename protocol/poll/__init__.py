"""The poll: votes, ballots, counts, and the catalogue that follows from a count."""
