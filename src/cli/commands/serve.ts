/**
 * `serve`: the skills as an MCP server, over stdio or HTTP.
 * @module
 */
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import { hostnameOf } from "../../adapters/mcp/callers.js"
import {
  type Authenticate,
  bearerToken,
  layerHttp,
  layerStdio,
  RunningServer,
  type ServerNotStarted
} from "../../adapters/mcp/index.js"
import { SkillService } from "../../service/SkillService.js"
import { isLoopback } from "../../system/urls.js"
import * as Command from "../Command.js"
import { writeDiagnostics } from "../diagnostics.js"
import { UsageError } from "../exit.js"
import { writeErr } from "../output.js"
import * as Parameter from "../Parameter.js"
import { sourceOptions, withSkills } from "../sources.js"

/** Set by the bundler. */
declare const PACKAGE_VERSION: string

const TOKEN = "EFFECT_SKILLS_TOKEN"
const MAX_PORT = 65_535

const serverOptions = {
  port: Parameter.count("port", 0, "Serve streamable HTTP at /mcp, and not stdio. 0 takes a free port."),
  host: Parameter.text(
    "host",
    "ADDRESS",
    `Where to listen. Any address but loopback's needs a bearer token in $${TOKEN}.`
  ),
  allowedHosts: Parameter.repeated(
    "allowed-host",
    "NAME",
    "A name that clients reach the server by. It needs the token too."
  ),
  budget: Parameter.count("budget", 0, "The most characters in the server's instructions. 16,000 by default.")
}

type ServerOptions = Parameter.Values<typeof serverOptions>
type ServerLayer = Layer.Layer<RunningServer, ServerNotStarted, SkillService>

const wrong = (message: string): UsageError => new UsageError({ message })

const authentication = Effect.try({
  try: (): Authenticate | undefined => {
    const token = process.env[TOKEN]?.trim()
    return token ? bearerToken(token) : undefined
  },
  catch: () => wrong(`${TOKEN} must be printable ASCII, with no spaces.`)
})

const serverFor = Effect.fnUntraced(function* ({
  port,
  ...rest
}: ServerOptions): Effect.fn.Return<ServerLayer, UsageError> {
  const options = { ...rest, info: { name: "effect-skills", version: PACKAGE_VERSION } }
  const hosts = rest.host === undefined ? rest.allowedHosts : [rest.host, ...rest.allowedHosts]
  if (port === undefined)
    return hosts.length === 0 ? layerStdio(options) : yield* wrong("--host and --allowed-host need --port.")
  if (port > MAX_PORT) return yield* wrong(`--port takes a whole number up to ${MAX_PORT}.`)
  const hostnames = yield* Effect.mapError(Effect.forEach(hosts, hostnameOf), ({ message }) => wrong(message))
  const exposed = hostnames.find((hostname) => !isLoopback(hostname))
  const authenticate = yield* authentication
  if (exposed !== undefined && authenticate === undefined)
    return yield* wrong(
      `${exposed} is not loopback, so clients must prove who they are. Put a bearer token in ${TOKEN}.`
    )
  return layerHttp({ ...options, port, authenticate })
})

const runServer = Effect.gen(function* () {
  const { url, done } = yield* RunningServer
  yield* writeErr(`Serving MCP ${url === undefined ? "over stdio" : `at ${url}`}\n`)
  // Aside, so that a slow source does not keep the process once its input has ended.
  yield* Effect.fork(
    Effect.flatMap((yield* SkillService).snapshot(), ({ diagnostics }) =>
      // An outage is in the log already.
      writeDiagnostics(diagnostics.filter(({ code }) => code !== "provider-failed"))
    )
  )
  yield* done
})

export const command = Command.make(
  "Serve the skills to MCP clients, over stdio or HTTP.",
  { ...serverOptions, ...sourceOptions },
  ({ port, host, allowedHosts, budget, ...sources }) =>
    Effect.flatMap(serverFor({ port, host, allowedHosts, budget }), (server) =>
      withSkills(sources, Effect.provide(runServer, server), { live: true })
    )
)
