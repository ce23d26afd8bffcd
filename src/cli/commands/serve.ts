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
import { MIN_PAGE_SIZE } from "../../agent/Access.js"
import { SkillService } from "../../service/SkillService.js"
import { offeredAs, type Snapshot } from "../../service/Snapshot.js"
import { lookupKey } from "../../skill/names.js"
import { isOpenTo } from "../../skill/Skill.js"
import { isLoopback } from "../../system/urls.js"
import * as Command from "../Command.js"
import { writeDiagnostics } from "../diagnostics.js"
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
  substitute: Parameter.flag("substitute", "Fill in $ARGUMENTS and, over stdio, a skill's folder variables.")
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
  const { serve = {} } = yield* Effect.mapError(withConfigurationFile(file, Effect.succeed), ({ message }) =>
    wrong(message)
  )
  return {
    ...flags,
    budget: flags.budget ?? serve.budget,
    pinned: [...pinned, ...(serve.pinned ?? [])],
    pageSize: flags.pageSize ?? serve.pageSize,
    substitute: flags.substitute || serve.substitute === true
  }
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

/** A pin that is misspelt would otherwise do nothing, unnoticed. While a source is down, nobody can tell. */
const idlePins = (snapshot: Snapshot, pinned: ReadonlyArray<string>): ReadonlyArray<string> =>
  pinned.filter((name) => {
    const skill = offeredAs(snapshot, lookupKey(name))
    return skill === undefined ? snapshot.complete : !isOpenTo(skill, "model")
  })

const reportOnCatalog = Effect.fnUntraced(function* (pinned: ReadonlyArray<string>) {
  const snapshot = yield* (yield* SkillService).snapshot()
  // An outage is in the log already.
  yield* writeDiagnostics(snapshot.diagnostics.filter(({ code }) => code !== "provider-failed"))
  for (const name of idlePins(snapshot, pinned))
    yield* writeErr(`The pin ${JSON.stringify(name)} has no effect yet: no skill of that name is listed for a model.\n`)
})

const runServer = Effect.fnUntraced(function* ({ pinned }: ServerOptions) {
  const { url, done } = yield* RunningServer
  yield* writeErr(`Serving MCP ${url === undefined ? "over stdio" : `at ${url}`}\n`)
  // Aside, so that a slow source does not keep the process once its input has ended.
  yield* Effect.fork(reportOnCatalog(pinned))
  yield* done
})

export const command = Command.make(
  "Serve the skills to MCP clients, over stdio or HTTP.",
  { ...serverOptions, ...sourceOptions },
  ({ port, host, allowedHosts, budget, pinned, pageSize, substitute, ...sources }) =>
    Effect.gen(function* () {
      const flags = { port, host, allowedHosts, budget, pinned, pageSize, substitute }
      const options = yield* withConfiguration(flags, sources.config)
      const server = yield* serverFor(options)
      yield* withSkills(sources, Effect.provide(runServer(options), server), { live: true })
    })
)
