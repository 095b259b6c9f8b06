"""Dials ADDRESS from a stock libp2p host, by `noise` or in `plaintext`, and sends one frame.

It is a process of its own because the stock host leaks a socket when a dial fails.
"""

import sys

import trio
from libp2p import new_host
from libp2p.crypto.ed25519 import create_new_key_pair
from libp2p.exceptions import BaseLibp2pError
from libp2p.peer.peerinfo import info_from_p2p_addr
from libp2p.security.insecure.transport import PLAINTEXT_PROTOCOL_ID, InsecureTransport
from multiaddr import Multiaddr


async def dial(address, security):
    info, key = info_from_p2p_addr(Multiaddr(address)), create_new_key_pair(bytes(range(32)))
    offered = {PLAINTEXT_PROTOCOL_ID: InsecureTransport(key)} if security == "plaintext" else None
    host = new_host(key, sec_opt=offered)
    host.get_network().retry_config.max_retries = 0
    async with host.run([]):
        try:
            await host.connect(info)
        except BaseLibp2pError:
            return "refused"
        stream = await host.new_stream(info.peer_id, ["/ppmars/1"])
        await stream.write(b"\0\0\0\2hi")
        await stream.read(1)
        return "answered"


print(trio.run(dial, *sys.argv[1:]))
