import { join } from "node:path"
import { inspect } from "node:util"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { describe, expect, it } from "@effect/vitest"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import * as Redacted from "effect/Redacted"
import * as Browser from "../../src/builtins/agent-browser/index.js"
import * as Execution from "../../src/builtins/execution-debugging/index.js"
import * as Pdf from "../../src/builtins/pdf-extraction/index.js"
import * as RawDatabase from "../../src/builtins/raw-database/index.js"
import * as Weather from "../../src/builtins/weather/index.js"
import { configuredService } from "../../src/config/providers.js"
import { InvalidOptions } from "../../src/index.js"
import * as GitProvider from "../../src/sources/git/GitProvider.js"
import * as HttpProvider from "../../src/sources/http/HttpProvider.js"
import * as McpProvider from "../../src/sources/mcp/McpProvider.js"
import * as PostgresProvider from "../../src/sources/postgres/index.js"
import { decodeStrictly, Time } from "../../src/system/options.js"
import { tempTree } from "../support/files.js"

const SECRET = "hunter2"
const url = "https://127.0.0.1"
const database = `postgres://me:${SECRET}@127.0.0.1/db`

const listed = (kind) => (options) => ({ [kind]: [options] })
const named = (kind, name) => (options) => ({ [kind]: { [name]: options } })
const builtin = (name, { layer }, good, keys) => ({ name, layer, good, keys, file: named("builtins", name) })

// No Layer here is used, so none connects.
const subjects = [
  {
    name: "http",
    layer: HttpProvider.layerFetch,
    good: { url, token: SECRET },
    keys: "url name layout manifests names pins token headers allowOrigins allowHttp poll timeout retries cache limits",
    file: listed("urls")
  },
  {
    name: "git",
    layer: GitProvider.layerNode,
    good: { git: `https://${SECRET}@127.0.0.1/x` },
    keys: "git ref path name poll timeout cache limits",
    file: listed("repositories")
  },
  {
    name: "mcp",
    layer: McpProvider.layer,
    good: { url, token: SECRET },
    keys: "name command args env cwd url token headers allowHttp uris poll timeout limits",
    file: named("mcpServers", "team")
  },
  {
    name: "postgres",
    layer: PostgresProvider.layerUrl,
    good: { url: database },
    keys: "url namespace release poll listen maxConnections limits",
    file: listed("databases")
  },
  builtin("weather", Weather, { apiKey: SECRET }, "forecastUrl geocodingUrl apiKey timeout"),
  builtin("pdf-extraction", Pdf, {}, "folders maxBytes maxCharacters timeout memoryMiB"),
  builtin("agent-browser", Browser, {}, "allow maxBytes maxCharacters timeout memoryMiB userAgent resolve"),
  builtin("raw-database", RawDatabase, { url: database, policy: {} }, "url file maxRows maxResultBytes timeout"),
  builtin("execution-debugging", Execution, { policy: {} }, "workspace mounts env network timeout maxOutputBytes")
]

const build = (layer) => Effect.scoped(Layer.build(layer))
const read = (json) => {
  const file = join(tempTree({ "config.json": JSON.stringify(json) }), "config.json")
  return Effect.provide(configuredService({}, file, false), NodeFileSystem.layer)
}

describe.each(subjects)("the options of $name", ({ layer, good, keys, file }) => {
  const misplaced = [`${SECRET}\0\nx`, [[SECRET]], { a: [SECRET] }, { [`Authorization: ${SECRET}`]: 1 }]

  it.effect("are refused without repeating a secret, in code and in the file", () =>
    Effect.gen(function* () {
      for (const key of [...keys.split(" "), "unknown"]) {
        let refusals = 0
        for (const value of misplaced) {
          const options = { ...good, [key]: value }
          const [inCode, inFile] = yield* Effect.all([build(layer(options)), read(file(options))], { mode: "either" })
          expect(inFile._tag).toBe(inCode._tag)
          if (Either.isRight(inCode)) continue
          refusals++
          expect(inCode.left).toBeInstanceOf(InvalidOptions)
          for (const { left } of [inCode, inFile]) {
            expect(left.message).toContain(key)
            expect(left.message + inspect(left, { depth: 20 })).not.toContain(SECRET)
          }
        }
        expect(refusals, key).toBeGreaterThanOrEqual(3)
      }
      for (const whole of [[SECRET], null]) {
        const failures = yield* Effect.all([Effect.flip(build(layer(whole))), Effect.flip(read(file(whole)))])
        expect(failures.map(({ _tag }) => _tag)).toEqual(["InvalidOptions", "ConfigurationError"])
        expect(failures.map(({ message }) => message).join()).not.toContain(SECRET)
      }
    })
  )

  it.effect("take a Duration, Redacted secrets and undefined values", () =>
    Effect.gen(function* () {
      const absent = Object.fromEntries(keys.split(" ").map((key) => [key, undefined]))
      const hidden = Object.entries(good).map(([key, value]) => [key, key === "policy" ? value : Redacted.make(value)])
      const time = { [keys.includes("timeout") ? "timeout" : "poll"]: Duration.seconds(5) }
      const built = yield* Effect.either(build(layer({ ...absent, ...Object.fromEntries(hidden), ...time })))
      expect(built._tag).toBe("Right")
    })
  )
})

it.each([Weather, Pdf, Browser])("a skill function throws InvalidOptions (%#)", ({ skill }) => {
  expect(() => skill({ timeoutMillis: 5 })).toThrow(InvalidOptions)
})

it("reads a time in each of its spellings, and refuses what is none", () => {
  const millisOf = (time) => Either.getOrUndefined(decodeStrictly(Time, time))
  expect([1500, "1.5 seconds", Duration.millis(1500), 1499.5].map(millisOf)).toEqual([1500, 1500, 1500, 1500])
  const wrong = [0, -1, Number.NaN, "30", "soon", "8 days", Duration.infinity, [1, 0], true, null]
  expect(wrong.map(millisOf)).toEqual(wrong.map(() => undefined))
})

it.effect("says once, for each place, what belongs there", () =>
  Effect.gen(function* () {
    const options = { url, layout: "flat", headers: "x", allowHttp: 1, cache: { maxBytes: 0 } }
    expect((yield* Effect.flip(build(HttpProvider.layerFetch(options)))).message).toBe(
      'The options of an HTTP source are wrong: layout: Expected "well-known" or "well-known-0.1" or "plain"; ' +
        "headers: Expected an object; allowHttp: Expected boolean; cache.maxBytes: It must be a whole number, 1 or more."
    )
  })
)
