/**
 * The skill service: its options, how one is put together from them, and its tag and Layers.
 * @module
 */
import * as Context from "effect/Context"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { anything, atLeast, checkKnownOptions, duration, list, type Rules, text } from "../internal/options.js"
import { refuseGuards } from "../provider/validate.js"
import { AuditLog } from "../security/AuditLog.js"
import { pathOf, type ServicePath, tenantOf } from "../security/approval.js"
import { type Limits, resolveLimits } from "../skill/Limits.js"
import type { ProviderNameTaken } from "../skill/SkillError.js"
import type { AnyTool, Tool, ToolRequirements } from "../skill/Tool.js"
import { type CatalogCache, makeCatalogCache, makeStore, overlayCache } from "./CatalogCache.js"
import { makeDecisions } from "./decisions.js"
import { type HostTools, makeToolset, NO_TOOLS, type Toolset } from "./HostTools.js"
import { makeReadMethods, normalizeCwd, processCwd } from "./methods.js"
import { type ErrorOf, type ProviderEntry, type RequirementsOf, toOptions } from "./ProviderEntry.js"
import { usedAfterClose } from "./Registration.js"
import { makeRegister, openProvider, type Registry } from "./Registry.js"
import type { Skills } from "./Skills.js"
import { makeSearch, modelsIn, type Search } from "./search.js"
import { makeTrack, type Outlets, openOutlets, type Track } from "./UsageLog.js"

/** How a service is set up. A child takes from its parent whatever it leaves out, but for `name` and `providers`. */
export interface ServiceOptions<P, T extends AnyTool = Tool> {
  /** Tells a tenant's service from its siblings, in every process. A grant is good only in a service of this name. */
  readonly name?: string | undefined
  /** In order: between equal ranks, the earlier wins. */
  readonly providers?: ReadonlyArray<P> | undefined
  /** Tools that a skill gets by naming them, once it is loaded. A child's replace its parent's, for every skill. */
  readonly hostTools?: HostTools<T> | undefined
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
  hostTools: [Predicate.isRecord, "an object with tools and a policy"],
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
  readonly toolset: Toolset
  readonly options: Omit<ServiceOptions<never>, "name" | "providers" | "hostTools">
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

const makeSkills = Effect.fnUntraced(function* <E, R, T extends AnyTool = never>(
  given: ServiceOptions<ProviderEntry<E, R>, T>,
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

  const services = yield* Effect.context<never>()
  const toolset = given.hostTools ? makeToolset(given.hostTools, services) : (parent?.toolset ?? NO_TOOLS)

  const store = yield* makeStore
  let isClosed = false
  const own = yield* makeCatalogCache(store, options.maxCwds, toolset, () => isClosed)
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
  const models = Context.merge(parent?.models ?? Context.empty(), modelsIn(services))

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
  inheritances.set(skills, { path, cache, defaultCwd, auditLogs, outlets, track, models, search, toolset, options })
  return skills
})

type AnyEntry = ProviderEntry<unknown, unknown>

// TypeScript cannot infer one `E` and `R` from a list of unlike Layers, so their unions are computed from `P`.
const typed = <P, R = never>(
  layer: Layer.Layer<SkillService, unknown, unknown>
): Layer.Layer<SkillService, ErrorOf<P>, RequirementsOf<P> | R> =>
  layer as Layer.Layer<SkillService, ErrorOf<P>, RequirementsOf<P> | R>

/**
 * Finds skills in many providers, merges them by rank, and loads them on demand.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { SkillService } from "effect-skills"
 * import * as FileSystemProvider from "effect-skills/filesystem"
 *
 * const SkillsLive = SkillService.layer({ providers: [FileSystemProvider.layerNode({ roots: ["./skills"] })] })
 * const program = Effect.gen(function* () {
 *   const skills = yield* SkillService
 *   return yield* skills.list()
 * })
 * console.log(await Effect.runPromise(Effect.provide(program, SkillsLive)))
 * ```
 */
export class SkillService extends Context.Tag("effect-skills/SkillService")<SkillService, Skills>() {
  /** A service over these providers. Its errors and requirements are the union of theirs. */
  static layer<P extends AnyEntry = never, T extends AnyTool = never>(
    options: ServiceOptions<P, T> = {}
  ): Layer.Layer<SkillService, ErrorOf<P>, RequirementsOf<P> | ToolRequirements<HostTools<T>>> {
    return typed<P, ToolRequirements<HostTools<T>>>(
      Layer.scoped(SkillService, makeSkills<unknown, unknown, T>(options))
    )
  }

  /** Lays providers over the service in context, for one agent or tenant. Nothing of it shows in the parent or a sibling. */
  static layerChild<P extends AnyEntry = never, T extends AnyTool = never>(
    options: ServiceOptions<P, T> = {}
  ): Layer.Layer<SkillService, ErrorOf<P>, RequirementsOf<P> | ToolRequirements<HostTools<T>> | SkillService> {
    const child = SkillService.pipe(
      Effect.flatMap(inheritanceOf),
      Effect.flatMap((parent) => makeSkills<unknown, unknown, T>(options, parent))
    )
    return typed<P, ToolRequirements<HostTools<T>> | SkillService>(Layer.scoped(SkillService, child))
  }
}
