"""What curious parties recover from the messages that they received in real runs.

`scene` sets up a group and judges guesses, and `table` runs every attack. Those on the published
schemes are in `published`. Those on the live protocol are in `scoring` and `poll`, and are made by
a `spy` among the product's own nodes. Each of these also runs with the defence that stops it taken
away: an attack that fails there too would prove nothing.
"""
