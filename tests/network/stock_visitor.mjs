// A stock js-libp2p node that visits the address given. Only its pings come sooner than usual.
import { noise } from '@chainsafe/libp2p-noise'
import { yamux } from '@chainsafe/libp2p-yamux'
import { identify } from '@libp2p/identify'
import { ping } from '@libp2p/ping'
import { tcp } from '@libp2p/tcp'
import { multiaddr } from '@multiformats/multiaddr'
import { createLibp2p } from 'libp2p'

Promise.withResolvers ??= () => {  // Node.js 20 lacks it
  const made = {}
  made.promise = new Promise((resolve, reject) => Object.assign(made, { resolve, reject }))
  return made
}

const node = await createLibp2p({
  transports: [tcp()],
  connectionEncrypters: [noise()],
  streamMuxers: [yamux()],
  services: { identify: identify(), ping: ping() },
  connectionMonitor: { pingInterval: 300 }
})
const address = multiaddr(process.argv.at(-1))
const connection = await node.dial(address)
await node.services.ping.ping(address)
await new Promise(resolve => setTimeout(resolve, 4000))
const { protocols, addresses } = await node.peerStore.get(connection.remotePeer)
console.log(JSON.stringify({ status: connection.status, protocols, addresses: addresses.length }))
await node.stop()
