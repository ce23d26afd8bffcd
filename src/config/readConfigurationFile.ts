import { FileSystem } from "@effect/platform/FileSystem"
import * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { decodeText, toAsciiCompatible } from "../skill/file/decodeText.js"
import { type At, ConfigurationError, problemAt } from "./ConfigurationError.js"

const MAX_BYTES = 1024 * 1024
const MAX_DEPTH = 16

export interface ConfigurationFile {
  readonly json: unknown
  /** Puts `${VAR}` back where a message holds that variable's value. */
  readonly conceal: (message: string) => string
}

const wrong = (message: string): ConfigurationError => new ConfigurationError({ message })

const readText = Effect.fnUntraced(
  function* (path: string) {
    const fs = yield* FileSystem
    const { type, size } = yield* fs.stat(path)
    if (type !== "File") return yield* wrong("It is not a regular file")
    if (size > MAX_BYTES) return yield* wrong(`It is over the limit of ${MAX_BYTES.toLocaleString("en-US")} bytes`)
    return decodeText(toAsciiCompatible(yield* fs.readFile(path))).text
  },
  Effect.catchTags({
    SystemError: ({ reason }) => wrong(reason === "NotFound" ? "It does not exist" : `It cannot be read (${reason})`),
    BadArgument: () => wrong("It is not a path")
  })
)

// The parser's own message quotes the file, which may hold a secret.
const parseJson = (text: string): Effect.Effect<unknown, ConfigurationError> =>
  Effect.try({
    try: (): unknown => JSON.parse(text),
    catch: (cause) => {
      const position = /at position (\d+)/.exec(String(cause))?.[1]
      const where = position === undefined ? "" : ` at line ${text.slice(0, Number(position)).split("\n").length}`
      return wrong(
        `It is not valid JSON${where}. JSON has no comments or trailing commas, and needs straight double quotes`
      )
    }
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
export const readConfigurationFile = Effect.fnUntraced(function* (
  path: string
): Effect.fn.Return<ConfigurationFile, ConfigurationError, FileSystem> {
  const written = yield* parseJson(yield* readText(path))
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
