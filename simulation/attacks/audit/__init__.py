"""What curious parties recover from the messages that they received in real runs.

`scene` sets up a group and judges guesses, `private` and `published` hold the attacks, and
`table` runs them all.
"""
