"""The messages, and the logic of each role. Only `protocol.transport` does I/O."""
