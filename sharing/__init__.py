"""Pure cryptography: no I/O, no clock, and no knowledge of the protocol."""
