"""The messages, and the logic of each role. Only `ppmars_transport` does I/O."""
