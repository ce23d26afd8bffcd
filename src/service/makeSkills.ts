import type * as Context from "effect/Context"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { anything, atLeast, checkKnownOptions, duration, list, type Rules, text } from "../internal/options.js"
import { AuditLog } from "../security/AuditLog.js"
import { pathOf, type ServicePath } from "../security/approval.js"
import { type Limits, resolveLimits } from "../skill/Limits.js"
import type { ProviderNameTaken } from "../skill/SkillError.js"
import { makeCatalogCache } from "./catalogCache.js"
import { usedAfterClose } from "./closed.js"
import { normalizeCwd, processCwd } from "./cwd.js"
import { makeDecisions } from "./decisions.js"
import { type ProviderEntry, toOptions } from "./ProviderEntry.js"
import { makeReadMethods } from "./readMethods.js"
import { openProvider, type Registry } from "./registry.js"
import { makeRegister } from "./runtimeSkills.js"
import type { Skills } from "./Skills.js"
import { makeStore } from "./Store.js"
import { makeSearch } from "./search.js"
import { childView, ownView, type View } from "./View.js"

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
  readonly view: View
  readonly defaultCwd: () => string
  readonly auditLogs: ReadonlyArray<Context.Tag.Service<AuditLog>>
  readonly options: Omit<ServiceOptions<never>, "name" | "providers">
}

/** What each service hands down to its children, kept off its public face. */
const inheritances = new WeakMap<Skills, Inheritance>()

export const inheritanceOf = (parent: Skills): Effect.Effect<Inheritance> => {
  const inheritance = inheritances.get(parent)
  return inheritance
    ? Effect.succeed(inheritance)
    : Effect.dieMessage("A child needs a parent that SkillService.layer or layerChild made.")
}

export const makeSkills = Effect.fnUntraced(function* <E, R>(
  given: ServiceOptions<ProviderEntry<E, R>>,
  parent?: Inheritance
): Effect.fn.Return<Skills, E | ProviderNameTaken, R | Scope.Scope> {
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
  let registrations = 0
  const own = ownView(store, yield* makeCatalogCache(store, options.maxCwds), () =>
    isClosed ? undefined : registrations
  )
  const view = parent ? yield* childView(own, parent.view) : own

  const entries = (given.providers ?? []).map(toOptions)
  const givenNames = entries.flatMap(({ name }) => name ?? [])
  const registry: Registry = {
    store,
    scope: yield* Effect.scope,
    timeout: options.timeout,
    count: () => void registrations++,
    avoidedNames: Effect.map(view.providerNames, (names) => [...names, ...givenNames])
  }
  for (const entry of entries) yield* openProvider(registry, entry)
  const limits = resolveLimits(options.limits)
  const path = pathOf(given.name, parent?.path)
  const register = yield* makeRegister(registry, limits, path.length - 1)
  const auditLogs = [...(parent?.auditLogs ?? []), ...Option.toArray(yield* Effect.serviceOption(AuditLog))]

  yield* Effect.addFinalizer(() =>
    Effect.sync(() => {
      isClosed = true
    })
  )
  const whileOpen = <A, E2, R2>(add: () => Effect.Effect<A, E2, R2>): Effect.Effect<A, E2, R2> =>
    Effect.suspend(() => (isClosed ? usedAfterClose : add()))

  const skills: Skills = {
    ...makeReadMethods({
      view,
      defaultCwd,
      limits,
      search: yield* makeSearch,
      decisions: makeDecisions(path, auditLogs, registry.scope)
    }),
    register: (skill) => whileOpen(() => register(skill)),
    registerProvider: (entry) =>
      whileOpen(() => openProvider(registry, toOptions(entry))).pipe(
        Effect.map(({ name }) => name),
        Effect.withSpan("SkillService.registerProvider")
      ),
    refresh: Effect.withSpan(view.refresh, "SkillService.refresh"),
    changes: Stream.fromPubSub(view.signals).pipe(
      Stream.mapEffect(() => view.revision),
      Stream.changes
    )
  }
  inheritances.set(skills, { path, view, defaultCwd, auditLogs, options })
  return skills
})
