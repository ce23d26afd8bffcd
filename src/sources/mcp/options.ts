/**
 * The options of an MCP source, and the settings that they decode to.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import type { Limits } from "../../skill/Limits.js"
import type { InvalidOptions } from "../../skill/SkillError.js"
import {
  decodeOptions,
  Headers,
  HeaderValue,
  keyed,
  limits,
  Poll,
  ProcessText,
  Time,
  withDefaultLimits
} from "../../system/options.js"
import { isInsecure, webUrl } from "../../system/urls.js"

const problemWithUrl = (text: string, allowHttp: boolean): string | undefined => {
  const url = webUrl(text)
  if (url === undefined) return 'It must be a whole URL, such as "https://skills.example.com/mcp"'
  if (url.username !== "" || url.password !== "") return "It cannot hold a user or a password. Use token or headers"
  return isInsecure(url) && !allowHttp ? `${url.origin} is plain HTTP. Use https://, or set allowHttp` : undefined
}

export const Options = Schema.Struct({
  /** The host's label for the server, which a model sees as the skills' origin. `mcp` by default. */
  name: Schema.optional(Schema.NonEmptyString),
  /** A program that serves over stdio. No shell runs it. */
  command: Schema.optional(Schema.NonEmptyString),
  args: Schema.optional(Schema.Array(ProcessText)),
  /** Added to the few harmless variables that the program inherits, such as `PATH` and `HOME`. */
  env: Schema.optional(keyed(ProcessText, (key) => /^[^=\0]+$/.test(key), "the name of a variable")),
  cwd: Schema.optional(Schema.NonEmptyString),
  /** A streamable HTTP endpoint. */
  url: Schema.optional(ProcessText),
  /** A bearer token, for the origin of `url` alone. */
  token: Schema.optional(HeaderValue),
  /** More headers, for the origin of `url` alone. */
  headers: Schema.optional(Headers),
  /** Allows plain HTTP beyond loopback. */
  allowHttp: Schema.optional(Schema.Boolean),
  /** The `SKILL.md` URIs of skills that the server serves and does not list. */
  uris: Schema.optional(Schema.Array(Schema.NonEmptyString)),
  /** How often to look for changes that were not announced; each minute by default. `false` follows no changes. */
  poll: Schema.optional(Poll),
  /** For connecting, and for each request. 30 seconds by default. */
  timeout: Schema.optional(Time),
  limits: Schema.optional(limits("indexBytes", "filesPerSkill", "resourceBytes", "skillFileBytes", "frontmatterBytes"))
}).pipe(
  Schema.filter((options) => {
    const { command, url, allowHttp = false } = options
    if ((command === undefined) === (url === undefined)) return 'Give either "command" or "url"'
    const foreign = url ? (["args", "env", "cwd"] as const) : (["token", "headers", "allowHttp"] as const)
    const stray = foreign.find((key) => options[key] !== undefined)
    if (stray) return { path: [stray], message: `It goes with "${url ? "command" : "url"}"` }
    const message = url && problemWithUrl(Redacted.value(url), allowHttp)
    return message === undefined || { path: ["url"], message }
  })
)

/** The options of one MCP server: a `command` or a `url`. */
export type Options = typeof Options.Encoded

/** The options, checked and with their defaults. */
export interface Settings extends Omit<typeof Options.Type, "poll" | "timeout" | "limits"> {
  readonly name: string
  readonly pollMillis: number | undefined
  readonly timeoutMillis: number
  readonly limits: Limits
}

export const settingsOf = (options: Options): Effect.Effect<Settings, InvalidOptions> =>
  Effect.map(
    decodeOptions("an MCP server", Options, options),
    ({ name = "mcp", poll = 60_000, timeout = 30_000, limits, ...rest }) => ({
      ...rest,
      name,
      pollMillis: poll === false ? undefined : poll,
      timeoutMillis: timeout,
      limits: withDefaultLimits(limits)
    })
  )
