"""What a simulation can be asked for. It imports nothing, so that `--help` can list them."""

PROTOCOLS = ("private", "published-s", "published-c")
TRANSPORTS = ("libp2p", "memory", "clear")
ATTACKS = ("bad-mouth", "on-off", "conflict", "smear", "copy-popular")
