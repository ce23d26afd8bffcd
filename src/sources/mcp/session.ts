import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client"
import type { Settings } from "./settings.js"
import { makeTransport } from "./transport.js"

/** One connection or child process, from its start to its end. */
export interface Session {
  readonly client: Client
  readonly ready: Promise<void>
  readonly state: { stderr: string; hasOverflowed: boolean }
  /** Settles once the process or connection is gone. */
  readonly close: () => Promise<void>
}

interface Observer {
  readonly onListChanged: () => void
  readonly onLost: () => void
}

const STDERR_KEPT = 16_384
const COURTESY_MILLIS = 2000

export const openSession = (settings: Settings, { onListChanged, onLost }: Observer): Session => {
  const { timeoutMillis: timeout, pollMillis, url } = settings
  const state = { stderr: "", hasOverflowed: false }
  const onOverflow = (): void => {
    state.hasOverflowed = true
    onLost()
  }
  const transport = makeTransport(settings, {
    onOverflow,
    onStderr: (text) => {
      state.stderr = (state.stderr + text).slice(-STDERR_KEPT)
    }
  })
  // The SDK closes a failed transport without waiting, and a second `close` would return while the child still runs.
  const closeTransport = transport.close.bind(transport)
  let closing: Promise<void> | undefined
  transport.close = () => (closing ??= Promise.resolve().then(closeTransport))

  // An old stdio server may ignore the probe for the current revision, and needs time for its handshake after that.
  const probe = { timeoutMs: url === undefined ? timeout / 2 : timeout }
  const client = new Client({ name: "effect-skills", version: "1" }, { versionNegotiation: { mode: "auto", probe } })
  client.onclose = onLost
  // The SDK tells these apart only by their words. A request whose stream broke would wait out its timeout.
  client.onerror = ({ message }) => {
    if (message.startsWith("ReadBuffer exceeded")) onOverflow()
    else if (/^(?:SSE stream disconnected|Maximum reconnection)/.test(message)) onLost()
  }
  client.setNotificationHandler("notifications/resources/list_changed", onListChanged)

  const connect = async (): Promise<void> => {
    await client.connect(transport, { timeout })
    const announces = client.getServerCapabilities()?.resources?.listChanged === true
    if (pollMillis === undefined || !announces || client.getProtocolEra() !== "modern") return
    // Polling covers for a server that refuses the subscription.
    await client.listen({ resourcesListChanged: true }, { timeout: timeout / 2 }).then(
      ({ closed }) => void closed.then(onLost),
      () => undefined
    )
  }
  const ready = connect()

  const close = async (): Promise<void> => {
    if (transport instanceof StreamableHTTPClientTransport && transport.sessionId !== undefined) {
      const patience = new Promise((resolve) => setTimeout(resolve, COURTESY_MILLIS).unref())
      await Promise.race([transport.terminateSession().catch(() => undefined), patience])
    }
    await Promise.allSettled([transport.close(), ready])
  }
  return { client, ready, state, close }
}
