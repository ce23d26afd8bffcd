/**
 * `serve`: the skills as an MCP server, over stdio or HTTP.
 * @module
 */
import * as Effect from "effect/Effect"
import { identity } from "effect/Function"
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
import { MIN_PAGE_SIZE } from "../../agent/Access.js"
import type { SkillService } from "../../service/SkillService.js"
import { UsageLog } from "../../service/UsageLog.js"
import { isLoopback } from "../../system/urls.js"
import { openUsageFile } from "../../system/usageFile.js"
import * as Command from "../Command.js"
import { logCatalog } from "../catalogLog.js"
import { UsageError } from "../exit.js"
import { writeErr } from "../output.js"
import * as Parameter from "../Parameter.js"
import { namesIn, sourceOptions, withSkills } from "../sources.js"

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
  budget: Parameter.count("budget", 0, "The most characters in the server's instructions. 16,000 by default."),
  pinned: Parameter.repeated("pin", "NAME", "A skill that comes first in the instructions, and is cut last."),
  pageSize: Parameter.count(
    "page-size",
    MIN_PAGE_SIZE,
    "Characters of a skill or file in one result. By default a whole result stays under 40,000."
  ),
  substitute: Parameter.flag("substitute", "Fill in $ARGUMENTS and, over stdio, a skill's folder variables."),
  usageLog: Parameter.path("usage-log", "FILE", "Append each search, load, read and call, as a line of JSON.")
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

/** The flags, over what the configuration file says of serving. Pins add up. */
const withConfiguration = Effect.fnUntraced(function* (
  flags: ServerOptions,
  file: string | undefined
): Effect.fn.Return<ServerOptions, UsageError> {
  const pinned = namesIn(flags.pinned) ?? []
  if (file === undefined) return { ...flags, pinned }
  const { withConfigurationFile } = yield* Effect.promise(() => import("../../config/file.js"))
  const serve = yield* withConfigurationFile(file, ({ serve = {} }, resolve) =>
    Effect.succeed({ ...serve, usageLog: serve.usageLog && resolve(serve.usageLog) })
  ).pipe(Effect.mapError(({ message }) => wrong(message)))
  return {
    ...flags,
    budget: flags.budget ?? serve.budget,
    pinned: [...pinned, ...(serve.pinned ?? [])],
    pageSize: flags.pageSize ?? serve.pageSize,
    substitute: flags.substitute || serve.substitute === true,
    usageLog: flags.usageLog ?? serve.usageLog
  }
})

const serverFor = Effect.fnUntraced(function* ({
  port,
  usageLog: _usageLog,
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

const runServer = Effect.fnUntraced(function* ({ pinned }: ServerOptions) {
  const { url, done } = yield* RunningServer
  // Scripts read the address from this line, so it alone is not in the log's format.
  yield* writeErr(`Serving MCP ${url === undefined ? "over stdio" : `at ${url}`}\n`)
  // Aside, so that a slow source does not keep the process once its input has ended.
  yield* Effect.fork(logCatalog(pinned))
  yield* done
})

export const command = Command.make(
  "Serve the skills to MCP clients, over stdio or HTTP.",
  { ...serverOptions, ...sourceOptions },
  ({ port, host, allowedHosts, budget, pinned, pageSize, substitute, usageLog, ...sources }) =>
    Effect.gen(function* () {
      const flags = { port, host, allowedHosts, budget, pinned, pageSize, substitute, usageLog }
      const options = yield* withConfiguration(flags, sources.config)
      const server = yield* serverFor(options)
      const record = options.usageLog && (yield* openUsageFile(options.usageLog))
      yield* withSkills(sources, Effect.provide(runServer(options), server), { live: true }).pipe(
        record ? Effect.provideService(UsageLog, { record }) : identity
      )
    })
)
