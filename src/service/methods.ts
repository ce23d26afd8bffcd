import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as FiberRef from "effect/FiberRef"
import { identity } from "effect/Function"
import { Lru } from "../internal/Lru.js"
import { checkText } from "../internal/options.js"
import { currentTerms, NO_TERMS, type ReadTerms } from "../skill/files.js"
import type { Limits } from "../skill/Limits.js"
import { isAbsolutePath, pathSegments } from "../skill/paths.js"
import { SkillUnavailable } from "../skill/SkillError.js"
import type { CallContext } from "../skill/Tool.js"
import { UnsecuredRawSkill } from "../skill/ToolError.js"
import { allEntries, type Catalog } from "./Catalog.js"
import type { CatalogCache } from "./CatalogCache.js"
import type { Decisions } from "./decisions.js"
import * as Gate from "./Gate.js"
import type { Manifest } from "./Manifest.js"
import * as Reads from "./reads.js"
import { type CallOptions, checkLookup, type Lookup, type Skills } from "./Skills.js"
import type { Search, SearchHit } from "./search.js"
import { type Track, type Use, useOfFile } from "./UsageLog.js"

// Read through `globalThis`, since the root entry point also runs where there is no process.
const isWindows = (): boolean => globalThis.process?.platform === "win32"

/** The root, where there is no process or its directory has been deleted. */
export const processCwd = (): string =>
  Either.getOrElse(
    Either.try(() => globalThis.process.cwd()),
    () => "/"
  )

/** One spelling for each folder: absolute, with no `.`, `..`, or doubled or trailing separator. */
export const normalizeCwd = (cwd: string, base: () => string): string => {
  const windows = isWindows()
  const full = (windows ? isAbsolutePath(cwd) : cwd.startsWith("/")) ? cwd : `${base()}/${cwd}`
  const root = windows ? (/^(?:[a-zA-Z]:[\\/]|[\\/]{1,2})/.exec(full)?.[0] ?? "") : "/"
  const segments = pathSegments(full.slice(root.length), windows ? /[\\/]/ : "/").filter((segment) => segment !== "..")
  return root.toUpperCase().replaceAll("\\", "/") + segments.join("/")
}

interface Parts {
  readonly cache: CatalogCache
  readonly defaultCwd: () => string
  readonly search: Search
  readonly decisions: Decisions
  readonly track: Track
  readonly limits: Limits
}

type ReadMethods = Omit<Skills, "register" | "registerProvider" | "refresh" | "changes">

const MAX_MANIFEST_FILES = 100_000

const assertSecured = (catalog: Catalog): Effect.Effect<void, UnsecuredRawSkill | SkillUnavailable> => {
  const unsecured = allEntries(catalog)
    .map(({ descriptor }) => descriptor)
    .filter(({ withheld, withheldBecause, load }) => withheld && withheldBecause === undefined && load !== "BLOCKED")
  if (unsecured.length > 0) return new UnsecuredRawSkill({ skills: [...new Set(unsecured.map(({ name }) => name))] })
  const down = catalog.snapshot.providers.find(({ complete }) => !complete)
  return down
    ? new SkillUnavailable({ provider: down.name, reason: "its skills cannot be checked until it has fully answered" })
    : Effect.void
}

/** The methods that start from a catalog, each in its span. */
export const makeReadMethods = ({ cache, defaultCwd, search, decisions, track, limits }: Parts): ReadMethods => {
  const manifests = new Lru<Manifest>(MAX_MANIFEST_FILES)
  const catalogFor = (lookup: Lookup): Effect.Effect<Catalog> =>
    Effect.suspend(() => cache.catalog(normalizeCwd(lookup.cwd ?? ".", defaultCwd)))

  const contextFor = ({ cwd, caller, conversation, loaded, callId = crypto.randomUUID() }: Lookup): CallContext => {
    const asModel: Lookup = { cwd, caller, conversation, callId, loaded, invoker: "model" }
    const files: CallContext["files"] = {
      get: (name) => methods.get(name, asModel),
      listResources: (name) => methods.listResources(name, asModel),
      readResource: (name, path) => methods.readResource(name, path, asModel)
    }
    return { caller, conversation, callId, files, ...(loaded && { loaded }) }
  }

  const read = <A, E>(
    method: string,
    attributes: Record<string, string>,
    lookup: Lookup | undefined = {},
    answer: (reading: Reads.Read) => Effect.Effect<A, E>,
    use?: Use,
    hitsOf?: (result: A) => ReadonlyArray<SearchHit>
  ): Effect.Effect<A, E> =>
    Effect.suspend(() => {
      checkLookup(lookup)
      for (const key in attributes) checkText(key.replace(".", "'s "), attributes[key])
      const { invoker, heldTo } = lookup
      let context: CallContext | undefined
      return Effect.flatMap(FiberRef.get(currentTerms), (given) => {
        const isForModel = invoker !== undefined
        const terms: ReadTerms = { isForModel, ...given, audience: given.audience ?? (isForModel ? "shared" : "host") }
        // The terms are for this read, and not for those that an approver or a provider makes meanwhile.
        const withoutTerms = <B, E2>(effect: Effect.Effect<B, E2>): Effect.Effect<B, E2> =>
          given === NO_TERMS ? effect : Effect.locally(effect, currentTerms, NO_TERMS)
        return Effect.flatMap(withoutTerms(catalogFor(lookup)), (catalog) => {
          const answered = withoutTerms(
            answer({
              cache,
              catalog,
              invoker,
              heldTo,
              terms,
              decisions,
              manifests,
              context: () => (context ??= contextFor(lookup))
            })
          )
          if (use === undefined) return answered
          const { caller, conversation, callId = context?.callId } = lookup
          return track(catalog.snapshot, { invoker, caller, conversation, callId, ...use }, answered, hitsOf)
        })
      })
    }).pipe(Effect.withSpan(`SkillService.${method}`, { attributes, captureStackTrace: false }))

  const gated =
    <A, E>(method: string, gate: (call: Gate.Call) => Effect.Effect<A, E>, type?: "call") =>
    (skill: string, tool: string, input: unknown, options: CallOptions = {}): Effect.Effect<A, E> =>
      read(
        method,
        { "skill.name": skill, "skill.tool": tool },
        options,
        (reading) =>
          gate({
            read: reading,
            current: catalogFor(options),
            hasOwnId: options.callId !== undefined,
            limits,
            context: { ...reading.context(), ...(options.files && { files: options.files }) },
            skill,
            tool,
            input,
            shown: options.shown
          }),
        type && { type, skill, tool }
      )

  const methods: ReadMethods = {
    list: (lookup) => read("list", {}, lookup, ({ catalog, invoker }) => Effect.succeed(catalog.openTo(invoker))),
    snapshot: (lookup) => read("snapshot", {}, lookup, ({ catalog }) => Effect.succeed(catalog.snapshot)),
    get: (name, lookup) =>
      read("get", { "skill.name": name }, lookup, (reading) => Reads.get(reading, name), { type: "load", skill: name }),
    listResources: (name, lookup) =>
      read("listResources", { "skill.name": name }, lookup, (reading) => Reads.listResources(reading, name)),
    readResource: (name, path, lookup) =>
      read(
        "readResource",
        { "skill.name": name, "skill.resource": path },
        lookup,
        (reading) => Reads.readResource(reading, name, path),
        { ...useOfFile(path), skill: name }
      ),
    discover: (provider, lookup) =>
      read("discover", { "skill.provider": provider }, lookup, (reading) => Reads.discover(reading, provider)),
    search: (query, options = {}) =>
      read(
        "search",
        {},
        options,
        ({ catalog }) => search.search(catalog, query, options),
        { type: "search", query },
        identity
      ),
    suggest: (message, options = {}) =>
      read(
        "suggest",
        {},
        options,
        ({ catalog }) => search.suggest(catalog, message, options),
        { type: "suggest", query: message },
        identity
      ),
    callTool: gated("callTool", Gate.callTool, "call"),
    requestApproval: gated("requestApproval", Gate.requestApproval),
    assertSecured: (lookup) => read("assertSecured", {}, lookup, ({ catalog }) => assertSecured(catalog))
  }
  return methods
}
