/**
 * The skill service: its tag, its Layers, and each of its methods in order. A method checks its arguments, takes the
 * cwd's catalog from the cache, and hands over to the module that does the work.
 * @module
 */
import * as Context from "effect/Context"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as FiberRef from "effect/FiberRef"
import { identity } from "effect/Function"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { Lru } from "../internal/Lru.js"
import {
  anything,
  atLeast,
  checkKnownOptions,
  checkText,
  duration,
  list,
  type Rules,
  text
} from "../internal/options.js"
import { refuseGuards } from "../provider/validate.js"
import { AuditLog } from "../security/AuditLog.js"
import { pathOf, type ServicePath, tenantOf } from "../security/approval.js"
import { currentTerms, NO_TERMS, type ReadTerms } from "../skill/files.js"
import { type Limits, resolveLimits } from "../skill/Limits.js"
import { isAbsolutePath, pathSegments } from "../skill/paths.js"
import { type ProviderNameTaken, SkillUnavailable } from "../skill/SkillError.js"
import type { CallContext } from "../skill/Tool.js"
import { UnsecuredRawSkill } from "../skill/ToolError.js"
import { allEntries, type Catalog } from "./Catalog.js"
import { type CatalogCache, makeCatalogCache, makeStore, overlayCache } from "./CatalogCache.js"
import { type Decisions, makeDecisions } from "./decisions.js"
import * as Gate from "./Gate.js"
import type { Manifest } from "./Manifest.js"
import { type ErrorOf, type ProviderEntry, type RequirementsOf, toOptions } from "./ProviderEntry.js"
import { usedAfterClose } from "./Registration.js"
import { makeRegister, openProvider, type Registry } from "./Registry.js"
import * as Reads from "./reads.js"
import { type CallOptions, checkLookup, type Lookup, type Skills } from "./Skills.js"
import { makeSearch, modelsIn, type Search, type SearchHit } from "./search.js"
import { makeTrack, type Outlets, openOutlets, type Track, type Use, useOfFile } from "./UsageLog.js"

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
    .filter(({ withheld, load }) => withheld && load !== "BLOCKED")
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

  const contextFor = ({ cwd, caller, conversation, callId = crypto.randomUUID() }: Lookup): CallContext => {
    const asModel: Lookup = { cwd, caller, conversation, callId, invoker: "model" }
    const files: CallContext["files"] = {
      get: (name) => methods.get(name, asModel),
      listResources: (name) => methods.listResources(name, asModel),
      readResource: (name, path) => methods.readResource(name, path, asModel)
    }
    return { caller, conversation, callId, files }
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

/** How a service is set up. A child takes from its parent whatever it leaves out, but for `name` and `providers`. */
export interface ServiceOptions<P> {
  /** Tells a tenant's service from its siblings, in every process. A grant is good only in a service of this name. */
  readonly name?: string | undefined
  /** In order: between equal ranks, the earlier wins. */
  readonly providers?: ReadonlyArray<P> | undefined
  /** For lookups that name no cwd. The process's by default. */
  readonly cwd?: string | undefined
  /** How long one call to a provider may take. By default the provider's own figure, or else 10 seconds. */
  readonly timeout?: Duration.DurationInput | undefined
  /** How many cwds keep their catalogs and watches. 128 by default. */
  readonly maxCwds?: number | undefined
  /** For skills given to `register`, and for tools' input. Providers have their own. */
  readonly limits?: Partial<Limits> | undefined
}

export const serviceRules: Rules<ServiceOptions<unknown>> = {
  name: [(value) => Predicate.isString(value) && value !== "", "text, and not empty"],
  providers: list,
  cwd: text,
  timeout: duration,
  maxCwds: atLeast(0),
  limits: anything
}

interface Inheritance {
  readonly path: ServicePath
  readonly cache: CatalogCache
  readonly defaultCwd: () => string
  readonly auditLogs: ReadonlyArray<Context.Tag.Service<AuditLog>>
  readonly outlets: Outlets
  readonly track: Track
  readonly models: Context.Context<never>
  readonly search: Search
  readonly options: Omit<ServiceOptions<never>, "name" | "providers">
}

/** What each service hands down to its children, kept off its public face. */
const inheritances = new WeakMap<Skills, Inheritance>()

/** A host's own stand-in for a service has none. */
export const trackOf = (skills: Skills): Track | undefined => inheritances.get(skills)?.track

export const inheritanceOf = (parent: Skills): Effect.Effect<Inheritance> => {
  const inheritance = inheritances.get(parent)
  return inheritance
    ? Effect.succeed(inheritance)
    : Effect.dieMessage("This needs a service that SkillService.layer or layerChild made.")
}

export const makeSkills = Effect.fnUntraced(function* <E, R>(
  given: ServiceOptions<ProviderEntry<E, R>>,
  parent?: Inheritance
): Effect.fn.Return<Skills, E | ProviderNameTaken, R | Scope.Scope> {
  refuseGuards("The service", given)
  checkKnownOptions("The service", given, serviceRules)
  const options = {
    timeout: given.timeout ?? parent?.options.timeout,
    maxCwds: given.maxCwds ?? parent?.options.maxCwds ?? 128,
    limits: { ...parent?.options.limits, ...given.limits }
  }
  const baseCwd = parent?.defaultCwd ?? processCwd
  const defaultCwd = (): string => normalizeCwd(given.cwd ?? ".", baseCwd)

  const store = yield* makeStore
  let isClosed = false
  const own = yield* makeCatalogCache(store, options.maxCwds, () => isClosed)
  const cache = parent ? yield* overlayCache(own, parent.cache) : own

  const entries = (given.providers ?? []).map(toOptions)
  const givenNames = entries.flatMap(({ name }) => name ?? [])
  const registry: Registry = {
    store,
    scope: yield* Effect.scope,
    timeout: options.timeout,

    avoidedNames: Effect.map(cache.providerNames, (names) => [...names, ...givenNames])
  }
  for (const entry of entries) yield* openProvider(registry, entry)
  const limits = resolveLimits(options.limits)
  const path = pathOf(given.name, parent?.path)
  const register = yield* makeRegister(registry, limits, path.length - 1)
  const auditLogs = [...(parent?.auditLogs ?? []), ...Option.toArray(yield* Effect.serviceOption(AuditLog))]
  const outlets = yield* openOutlets(parent?.outlets)
  const track = makeTrack(outlets, tenantOf(path))
  const models = Context.merge(parent?.models ?? Context.empty(), modelsIn(yield* Effect.context<never>()))

  yield* Effect.addFinalizer(() =>
    Effect.sync(() => {
      isClosed = true
    })
  )
  const whileOpen = <A, E2, R2>(add: () => Effect.Effect<A, E2, R2>): Effect.Effect<A, E2, R2> =>
    Effect.suspend(() => (isClosed ? usedAfterClose : add()))

  const search = makeSearch(models, registry.scope)
  const skills: Skills = {
    ...makeReadMethods({
      cache,
      defaultCwd,
      limits,
      track,
      search,
      decisions: makeDecisions(path, auditLogs, registry.scope)
    }),
    register: (skill) => whileOpen(() => register(skill)),
    registerProvider: (entry) =>
      whileOpen(() => openProvider(registry, toOptions(entry))).pipe(
        Effect.map(({ name }) => name),
        Effect.withSpan("SkillService.registerProvider")
      ),
    refresh: Effect.withSpan(cache.refresh, "SkillService.refresh"),
    changes: Stream.fromPubSub(cache.signals).pipe(
      Stream.mapEffect(() => cache.revision),
      Stream.changes
    )
  }
  inheritances.set(skills, { path, cache, defaultCwd, auditLogs, outlets, track, models, search, options })
  return skills
})

type AnyEntry = ProviderEntry<unknown, unknown>

// TypeScript cannot infer one `E` and `R` from a list of unlike Layers, so their unions are computed from `P`.
const typed = <P, R = never>(
  layer: Layer.Layer<SkillService, unknown, unknown>
): Layer.Layer<SkillService, ErrorOf<P>, RequirementsOf<P> | R> =>
  layer as Layer.Layer<SkillService, ErrorOf<P>, RequirementsOf<P> | R>

/** Finds skills in many providers, merges them by rank, and loads them on demand. */
export class SkillService extends Context.Tag("effect-skills/SkillService")<SkillService, Skills>() {
  /** A service over these providers. Its errors and requirements are the union of theirs. */
  static layer<P extends AnyEntry = never>(
    options: ServiceOptions<P> = {}
  ): Layer.Layer<SkillService, ErrorOf<P>, RequirementsOf<P>> {
    return typed<P>(Layer.scoped(SkillService, makeSkills<unknown, unknown>(options)))
  }

  /** Lays providers over the service in context, for one agent or tenant. Nothing of it shows in the parent or a sibling. */
  static layerChild<P extends AnyEntry = never>(
    options: ServiceOptions<P> = {}
  ): Layer.Layer<SkillService, ErrorOf<P>, RequirementsOf<P> | SkillService> {
    const child = SkillService.pipe(
      Effect.flatMap(inheritanceOf),
      Effect.flatMap((parent) => makeSkills<unknown, unknown>(options, parent))
    )
    return typed<P, SkillService>(Layer.scoped(SkillService, child))
  }
}
