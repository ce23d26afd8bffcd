/**
 * The configuration file: reading it, expanding its variables and resolving its paths, without ever showing a secret.
 * @module
 */

import { readFile, stat } from "node:fs/promises"
import { dirname, join, resolve } from "node:path"
import * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { codeOf } from "../internal/problems.js"
import { parseJsonFile } from "../system/json.js"
import { homeFolder, startsAtHome } from "../system/paths.js"
import {
  type At,
  Configuration,
  ConfigurationError,
  decodeAt,
  type ProviderContext,
  problemAt
} from "./Configuration.js"

const MAX_BYTES = 1024 * 1024
const MAX_DEPTH = 16

interface ConfigurationFile {
  readonly json: unknown
  /** Puts `${VAR}` back where a message holds that variable's value. */
  readonly conceal: (message: string) => string
}

const wrong = (message: string): ConfigurationError => new ConfigurationError({ message })

const onDisk = <A>(call: () => Promise<A>): Effect.Effect<A, ConfigurationError> =>
  Effect.tryPromise({
    try: call,
    catch: (cause) => {
      const code = codeOf(cause) ?? "no reason given"
      return wrong(code === "ENOENT" ? "It does not exist" : `It cannot be read (${code})`)
    }
  })

const readJson = Effect.fnUntraced(function* (path: string) {
  const stats = yield* onDisk(() => stat(path))
  if (!stats.isFile()) return yield* wrong("It is not a regular file")
  if (stats.size > MAX_BYTES) return yield* wrong(`It is over the limit of ${MAX_BYTES.toLocaleString("en-US")} bytes`)
  const parsed = parseJsonFile(yield* onDisk(() => readFile(path)), "The least that it can hold is {}")
  return (yield* Effect.mapError(parsed, ({ reason }) => wrong(reason))).json
})

const VARIABLE = /\$(\$?)\{([A-Za-z_]\w*)\}/g

/** A copy in which `change` has replaced each text. It throws a `ConfigurationError` for a value that is too deep. */
const mapTexts = (value: unknown, at: At, change: (text: string, at: At) => string): unknown => {
  if (at.length > MAX_DEPTH) throw problemAt(at, "is nested too deeply")
  if (Array.isArray(value)) return value.map((item, index) => mapTexts(item, [...at, index], change))
  if (Predicate.isRecord(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapTexts(item, [...at, key], change)]))
  return typeof value === "string" ? change(value, at) : value
}

/** Reads a JSON file, and replaces each `${VAR}` in its texts from the environment. `$${VAR}` stands for itself. */
const readConfigurationFile = Effect.fnUntraced(function* (
  path: string
): Effect.fn.Return<ConfigurationFile, ConfigurationError> {
  const written = yield* readJson(path)
  const firstUses = new Map<string, At>()
  const noteUses = (text: string, at: At): string => {
    for (const [, escaped, name = ""] of text.matchAll(VARIABLE))
      if (!escaped && !firstUses.has(name)) firstUses.set(name, at)
    return text
  }
  yield* Effect.try({
    try: () => mapTexts(written, [], noteUses),
    catch: (cause) => (cause instanceof ConfigurationError ? cause : wrong("It cannot be read"))
  })

  const values = new Map<string, string>()
  for (const [name, at] of firstUses) {
    const missing = (): ConfigurationError => problemAt(at, `the environment variable ${name} is not set, or is empty`)
    values.set(name, yield* Effect.mapError(Config.nonEmptyString(name), missing))
  }
  const expand = (text: string): string =>
    text.replace(VARIABLE, (whole, escaped: string, name: string) =>
      escaped ? whole.slice(1) : (values.get(name) ?? whole)
    )
  const json = mapTexts(written, [], expand)
  const conceal = (message: string): string =>
    [...values].reduce(
      (text, [name, value]) =>
        [value, JSON.stringify(value).slice(1, -1)].reduce((done, form) => done.replaceAll(form, `\${${name}}`), text),
      message
    )
  return { json, conceal }
})

/**
 * Reads and decodes a file for `use`. Any failure names the file, and shows no variable's value. The `resolve` that
 * `use` gets takes paths as relative to the file, since an MCP client starts its servers in any folder.
 */
export const withConfigurationFile = <A>(
  file: string,
  use: (configuration: Configuration, resolve: ProviderContext["resolve"]) => Effect.Effect<A, ConfigurationError>
): Effect.Effect<A, ConfigurationError> =>
  Effect.gen(function* () {
    const { json, conceal } = yield* readConfigurationFile(file)
    const home = homeFolder()
    let needsHome = false
    const fromFile = (path: string): string => {
      if (!startsAtHome(path)) return resolve(dirname(file), path)
      needsHome = true
      return join(home ?? "~", path.slice(1))
    }
    return yield* decodeAt([], Configuration, json).pipe(
      Effect.flatMap((configuration) => use(configuration, fromFile)),
      Effect.filterOrFail(
        () => home !== undefined || !needsHome,
        () => wrong('A path starts with "~", and this user has no home folder. Set HOME, or write it in full')
      ),
      Effect.mapError(({ message }) => wrong(conceal(message)))
    )
  }).pipe(Effect.mapError(({ message }) => wrong(`${file}: ${message}`)))
