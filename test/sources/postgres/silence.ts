import { once } from "node:events"
import { type AddressInfo, connect, createServer, type Socket } from "node:net"
import { Transform } from "node:stream"
import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"

/** A way to a loopback port. `silence` leaves its present connections open and carrying nothing, as a failover can. */
export const relayTo = Effect.fnUntraced(function* (port: number, alter = (answer: Buffer) => answer) {
  const sockets: Array<Socket> = []
  const server = createServer((near) => {
    const far = connect(port, "127.0.0.1")
    for (const socket of [near, far]) sockets.push(socket.on("error", () => {}))
    near
      .pipe(far)
      .pipe(new Transform({ transform: (chunk, _, done) => done(null, alter(chunk)) }))
      .pipe(near)
  }).listen(0, "127.0.0.1")
  yield* Effect.addFinalizer(() =>
    Effect.sync(() => {
      server.close()
      for (const socket of sockets) socket.destroy()
    })
  )
  yield* Effect.promise(() => once(server, "listening"))
  const silence = Effect.sync(() => {
    for (const socket of sockets) socket.unpipe()
  })
  return { port: (server.address() as AddressInfo).port, silence }
})

const real = Clock.make()

/** Every sleep and timeout takes a tenth of its time. */
export const hurried = Effect.withClock(
  Object.assign(Clock.make(), { sleep: (duration) => real.sleep(Duration.times(duration, 0.1)) })
)
