/**
 * Providers for the sites, repositories, databases and MCP servers of a configuration.
 * @module
 */
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import * as Redacted from "effect/Redacted"
import type { SkillProvider } from "../provider/Provider.js"
import type { ProviderOptions } from "../service/ProviderEntry.js"
import type { Options as GitOptions } from "../sources/git/options.js"
import type { Options as HttpOptions } from "../sources/http/options.js"
import {
  type At,
  type Configuration,
  type ConfigurationError,
  decodeAt,
  HostWord,
  type ProviderContext,
  Unchecked
} from "./Configuration.js"

type Remote = (
  json: object,
  at: At,
  context: ProviderContext
) => Effect.Effect<Layer.Layer<SkillProvider, unknown>, ConfigurationError>

// Each is imported when it is named, so that no command pays for the others.

export const httpOptions = Effect.fnUntraced(function* (
  json: object,
  at: At,
  { live, resolve }: ProviderContext
): Effect.fn.Return<HttpOptions, ConfigurationError> {
  const { Options } = yield* Effect.promise(() => import("../sources/http/options.js"))
  const { cache, poll, ...options } = yield* decodeAt(at, Options, json)
  return {
    ...options,
    poll: live && poll,
    cache: typeof cache === "object" ? { ...cache, folder: cache.folder && resolve(cache.folder) } : cache
  }
})

const http: Remote = Effect.fnUntraced(function* (json, at, context) {
  const { layerFetch } = yield* Effect.promise(() => import("../sources/http/HttpProvider.js"))
  return layerFetch(yield* httpOptions(json, at, context))
})

export const gitOptions = Effect.fnUntraced(function* (
  json: object,
  at: At,
  { live, resolve }: ProviderContext
): Effect.fn.Return<GitOptions, ConfigurationError> {
  const { Options } = yield* Effect.promise(() => import("../sources/git/options.js"))
  const { git: address, cache, poll, ...options } = yield* decodeAt(at, Options, json)
  // Every address but a path has a colon before its first slash.
  const isPath = !/^[^/]*:/.test(Redacted.value(address))
  const folder = cache?.folder && resolve(cache.folder)
  return { ...options, git: isPath ? resolve(Redacted.value(address)) : address, poll: live && poll, cache: { folder } }
})

const git: Remote = Effect.fnUntraced(function* (json, at, context) {
  const { layerNode } = yield* Effect.promise(() => import("../sources/git/GitProvider.js"))
  return layerNode(yield* gitOptions(json, at, context))
})

const postgres: Remote = Effect.fnUntraced(function* (json, at, { live }) {
  const { layerUrl } = yield* Effect.promise(() => import("../sources/postgres/PostgresProvider.js"))
  const { Options } = yield* Effect.promise(() => import("../sources/postgres/options.js"))
  const options = yield* decodeAt(at, Options, json)
  return layerUrl({ ...options, poll: live && options.poll })
})

const mcp = (label: string): Remote =>
  Effect.fnUntraced(function* (json, at, { live, resolve }) {
    const { layer } = yield* Effect.promise(() => import("../sources/mcp/McpProvider.js"))
    const { Options } = yield* Effect.promise(() => import("../sources/mcp/options.js"))
    const { cwd = ".", poll, ...options } = yield* decodeAt(at, Options, { name: label, ...json })
    return layer({ ...options, poll: live && poll, cwd: options.command && resolve(cwd) })
  })

/** The host's word on a source, and the source's own options. */
const splitItem = Effect.fnUntraced(function* (at: At, json: unknown) {
  const { rank, category, load, include, exclude, ...options } = yield* decodeAt(at, Unchecked, json)
  return { word: yield* decodeAt(at, HostWord, { rank, category, load, include, exclude }), options }
})

/** An item of these lists is an object, or just the text of its main key. */
const asObject = (mainKey: string, item: unknown): unknown => (typeof item === "string" ? { [mainKey]: item } : item)

/** The options of each source of one list, without the host's word. */
export const optionsOfEach = <A>(
  kind: string,
  mainKey: string,
  items: ReadonlyArray<unknown> | undefined,
  decode: (json: object, at: At) => Effect.Effect<A, ConfigurationError>
): Effect.Effect<Array<A>, ConfigurationError> =>
  Effect.forEach(items ?? [], (item, index) =>
    Effect.flatMap(splitItem([kind, index], asObject(mainKey, item)), ({ options }) => decode(options, [kind, index]))
  )

/** The providers for every remote source, in the order of the kinds and then of the file. */
export const remoteProviders = (
  configuration: Configuration,
  context: ProviderContext
): Effect.Effect<Array<ProviderOptions<unknown>>, ConfigurationError> => {
  const providerOf = Effect.fnUntraced(function* (
    remote: Remote,
    at: At,
    json: unknown
  ): Effect.fn.Return<ProviderOptions<unknown>, ConfigurationError> {
    const { word, options } = yield* splitItem(at, json)
    return { ...word, layer: yield* remote(options, at, context) }
  })
  const listed = (
    kind: "urls" | "repositories" | "databases",
    mainKey: string,
    remote: Remote
  ): Array<ReturnType<typeof providerOf>> =>
    (configuration[kind] ?? []).map((item, index) => providerOf(remote, [kind, index], asObject(mainKey, item)))

  return Effect.all([
    ...listed("urls", "url", http),
    ...listed("repositories", "git", git),
    ...listed("databases", "url", postgres),
    ...Object.entries(configuration.mcpServers ?? {}).map(([label, json]) =>
      providerOf(mcp(label), ["mcpServers", label], json)
    )
  ])
}
