"""The `peer` command. Its modules import the network and NumPy only inside the commands."""

from ppmars.console import Commands

main = Commands(
    "peer",
    "Learn which apps people like you trust, without showing anyone your usage.",
    {
        "scan": "peer.cli.scan:scan",
        "import": "peer.cli.importing:import_",
        "add": "peer.cli.directory:add",
        "search": "peer.cli.directory:search",
        "profile": "peer.cli.usage:profile",
        "hide": "peer.cli.hiding:hide",
        "unhide": "peer.cli.hiding:unhide",
        "sources": "peer.cli.importing:sources",
        "forget": "peer.cli.importing:forget",
        "join": "peer.cli.join:join",
        "sync": "peer.cli.join:sync",
        "status": "peer.cli.poll:status",
        "recommend": "peer.cli.recommend:recommend",
        "told": "peer.cli.poll:told",
        "vote": "peer.cli.poll:vote",
        "tip": "peer.cli.poll:tip",
        "tips": "peer.cli.poll:tips",
        "invite": "peer.cli.group:invite",
        "members": "peer.cli.group:members",
        "trust": "peer.cli.group:trust",
        "evict": "peer.cli.group:evict",
        "handover": "peer.cli.group:handover",
        "appoint": "peer.cli.group:appoint",
        "edge": "peer.cli.group:edge",
        "leave": "peer.cli.group:leave",
        "backup": "peer.cli.backup:backup",
        "restore": "peer.cli.backup:restore",
        "doctor": "peer.cli.doctor:doctor",
    },
)
