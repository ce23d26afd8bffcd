import * as Duration from "effect/Duration"
import * as Option from "effect/Option"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"

// No message here repeats a value that may be a secret.

const secret = (pattern: RegExp, message: string) =>
  Schema.Redacted(Schema.String.annotations({ message: () => message })).pipe(
    Schema.filter((value) => pattern.test(Redacted.value(value)) || message)
  )

/** `Schema.optional` would add "expected undefined", with the value. */
const ifGiven = <S extends Schema.Schema.All>(schema: S) => Schema.optionalWith(schema, { exact: true })

const Text = secret(/^[^\0]*$/, "It must be text")
const HeaderValue = secret(/^\s*[!-~](?:[\t -~]*[!-~])?\s*$/, "It must be one line of ASCII text, and not empty")

/** Keys are checked apart, since a Record drops those that do not fit. */
const secrets = (value: typeof Text, key: RegExp, noun: string) =>
  Schema.Record({ key: Schema.String, value })
    .annotations({ message: () => "It must be an object of names and values" })
    .pipe(Schema.filter((all) => Object.keys(all).every((name) => key.test(name)) || `Each key must name ${noun}`))

export const toMillis = (time: number | string): number =>
  Option.getOrElse(Option.map(Duration.decodeUnknown(time), Duration.toMillis), () => Number.NaN)

const Time = Schema.Union(Schema.Number, Schema.String).pipe(
  Schema.filter(
    (time) =>
      (toMillis(time) >= 1 && toMillis(time) <= toMillis("7 days")) ||
      'It must be a number of milliseconds, or a time such as "30 seconds", of at most a week'
  )
)

const Limit = Schema.optional(Schema.Int.pipe(Schema.positive()))

const problemWithUrl = (text: string, allowHttp: boolean): string | undefined => {
  if (!/^https?:\/\/[^/]/i.test(text.trim()) || !URL.canParse(text))
    return 'It must be a whole URL, such as "https://skills.example.com/mcp"'
  const { protocol, hostname, origin, username, password } = new URL(text)
  if (username !== "" || password !== "") return "It cannot hold a user or a password. Use token or headers"
  const isPrivate = protocol === "https:" || /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(hostname)
  return isPrivate || allowHttp ? undefined : `${origin} is plain HTTP. Use https://, or set allowHttp`
}

/** The options of one MCP server, as JSON: a `command` or a `url`. Secrets decode to `Redacted`. */
export const Options = Schema.Struct({
  /** The host's label for the server, which a model sees as the skills' origin. `mcp` by default. */
  name: Schema.optional(Schema.NonEmptyString),
  /** A program that serves over stdio. No shell runs it. */
  command: Schema.optional(Schema.NonEmptyString),
  args: ifGiven(Schema.Array(Text).annotations({ message: () => "It must be a list of texts" })),
  /** Added to the few harmless variables that the program inherits, such as `PATH` and `HOME`. */
  env: ifGiven(secrets(Text, /^[^=\0]+$/, "a variable")),
  cwd: Schema.optional(Schema.NonEmptyString),
  /** A streamable HTTP endpoint. */
  url: ifGiven(Text),
  /** A bearer token, for the origin of `url` alone. */
  token: ifGiven(HeaderValue),
  /** More headers, for the origin of `url` alone. */
  headers: ifGiven(secrets(HeaderValue, /^[\w!#$%&'*+.^`|~-]+$/, "a header")),
  /** Allows plain HTTP beyond loopback. */
  allowHttp: Schema.optional(Schema.Boolean),
  /** The `SKILL.md` URIs of skills that the server serves and does not list. */
  uris: Schema.optional(Schema.Array(Schema.NonEmptyString)),
  /** How often to look for changes that were not announced; each minute by default. `false` follows no changes. */
  poll: Schema.optional(Schema.Union(Time, Schema.Literal(false))),
  /** For connecting, and for each request. 30 seconds by default. */
  timeout: Schema.optional(Time),
  limits: Schema.optional(
    Schema.Struct({
      indexBytes: Limit,
      filesPerSkill: Limit,
      resourceBytes: Limit,
      skillFileBytes: Limit,
      frontmatterBytes: Limit
    })
  )
})
  .annotations({ message: () => 'It must be an object with "command" or "url"' })
  .pipe(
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

type Secret = string | Redacted.Redacted<string>

/** The options of one MCP server: as JSON has them, or decoded. */
export interface Options extends Omit<typeof Options.Encoded, "args" | "env" | "url" | "token" | "headers"> {
  readonly args?: ReadonlyArray<Secret> | undefined
  /** Added to the few harmless variables that the program inherits, such as `PATH` and `HOME`. */
  readonly env?: Readonly<Record<string, Secret>> | undefined
  /** A streamable HTTP endpoint. */
  readonly url?: Secret | undefined
  /** A bearer token, for the origin of `url` alone. */
  readonly token?: Secret | undefined
  /** More headers, for the origin of `url` alone. */
  readonly headers?: Readonly<Record<string, Secret>> | undefined
}
