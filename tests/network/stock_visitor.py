"""A stock py-libp2p host that treats ADDRESS as js-libp2p 2.10 does, and prints what it learns.

That asks for identify at once, and then opens a new stream for each ping, before and after its
user opens one (`connection-monitor.ts`). A ping that fails ends the connection.
"""

import json
import os
import sys

import trio
from libp2p import new_host
from libp2p.exceptions import BaseLibp2pError
from libp2p.identity.identify.pb.identify_pb2 import Identify
from libp2p.peer.peerinfo import info_from_p2p_addr
from libp2p.utils import read_varint_prefixed_bytes
from multiaddr import Multiaddr


async def visit(address):
    info, host = info_from_p2p_addr(Multiaddr(address)), new_host()

    async def ping(stream=None):
        own = stream or await host.new_stream(info.peer_id, ["/ipfs/ping/1.0.0"])
        await own.write(sent := os.urandom(32))
        assert await own.read(32) == sent
        if not stream:
            await own.close()

    async with host.run([]):
        await host.connect(info)
        stream = await host.new_stream(info.peer_id, ["/ipfs/id/1.0.0"])
        answer = Identify.FromString(await read_varint_prefixed_bytes(stream))
        for _ in range(25):
            await ping()
            await trio.sleep(0.1)
        frames = await host.new_stream(info.peer_id, ["/ppmars/1"])
        await ping()
        held = []
        try:
            while len(held) < 50:
                held.append(await host.new_stream(info.peer_id, ["/ipfs/ping/1.0.0"]))
        except BaseLibp2pError:
            await ping(held[0])
        await frames.write(b"\0\0\0\2hi")
        await frames.read(1)
    fields = [field.name for field, _ in answer.ListFields()]
    return {"fields": fields, "protocols": list(answer.protocols), "streams": len(held)}


print(json.dumps(trio.run(visit, sys.argv[1])))
