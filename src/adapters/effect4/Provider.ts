/**
 * The provider contract in Effect 4: one service that every provider has, optional services for its capabilities, and
 * the way of a provider's Layer to the core and back.
 * @module
 */
import * as Context3 from "effect/Context"
import * as Duration3 from "effect/Duration"
import * as Effect3 from "effect/Effect"
import * as Layer3 from "effect/Layer"
import * as Scope3 from "effect/Scope"
import * as Context from "effect-4/Context"
import * as Effect from "effect-4/Effect"
import * as Layer from "effect-4/Layer"
import * as Scope from "effect-4/Scope"
import type * as Stream from "effect-4/Stream"
import * as Core from "../../provider/Provider.js"
import type { ProviderEntry as CoreEntry } from "../../service/ProviderEntry.js"
import { feedFromCore, feedToCore, scopedToCore, scopeFromCore, scopeToCore, toCore } from "./bridge.js"
import type * as Data from "./data.js"
import type {
  DiscoveryNotSupported,
  FromCore,
  GetError,
  ListResourcesError,
  ReadResourceError,
  SourceError
} from "./errors.js"
import { optionsToCore, replacing } from "./options.js"
import { makePort, mergePorts } from "./Port.js"
import { run, runScoped } from "./services.js"
import type { AnyTool, Tool } from "./Tool.js"

/** Who keeps a contested name: the lower rank. */
export const Rank: Data.Ranks = Core.Rank

/**
 * A skill as its provider lists it. Freeze a candidate and return the same object for as long as the skill and its
 * body are unchanged, and the service reuses all the work that it did on it.
 */
export interface Candidate extends Data.SkillFields, Data.SkillOrigin, Data.CandidateSettings {
  /** Only their descriptions are read here. Spread a `SecureSkill` into the candidate to bring its policy. */
  readonly tools?: ReadonlyArray<AnyTool> | undefined
}

/** What a provider found for one cwd. */
export interface Discovery extends Data.DiscoverySettings {
  readonly candidates: ReadonlyArray<Candidate>
}

interface Provides extends Data.ProviderSettings {
  readonly get: (locator: string) => Effect.Effect<Data.SkillContent, GetError>
  /** `path` arrives normalised and inside the skill. `SKILL.md` is the skill's own file, byte for byte. */
  readonly readResource: (locator: string, path: string) => Effect.Effect<Uint8Array, ReadResourceError>
}

/** The one service that every provider Layer provides. */
export class SkillProvider extends Context.Service<SkillProvider, Provides>()("effect-skills/SkillProvider") {}

/** Optional: the provider can tell which skills it has. */
export class SkillDiscovery extends Context.Service<
  SkillDiscovery,
  {
    /** Every call for one cwd gets the same Scope, which closes when that cwd is evicted or the provider released. */
    readonly discover: (
      lookup: Data.DiscoveryLookup
    ) => Effect.Effect<Discovery, SourceError | DiscoveryNotSupported, Scope.Scope>
  }
>()("effect-skills/SkillDiscovery") {}

/** Optional: the provider can tell which files a skill has. */
export class ResourceListing extends Context.Service<
  ResourceListing,
  {
    /** Every file but `SKILL.md`. */
    readonly list: (locator: string) => Effect.Effect<ReadonlyArray<Data.Resource>, ListResourcesError>
  }
>()("effect-skills/ResourceListing") {}

/** Optional: the provider can tell when to ask it again. */
export class ChangeFeed extends Context.Service<
  ChangeFeed,
  {
    /** One element after each real change. A feed that fails is subscribed to again, with backoff. */
    readonly changes: Stream.Stream<unknown, SourceError>
  }
>()("effect-skills/ChangeFeed") {}

/** Optional: reading every body is cheap, so search may do it. */
export class SkillText extends Context.Service<
  SkillText,
  { readonly text: (locator: string) => Effect.Effect<string, GetError> }
>()("effect-skills/SkillText") {}

/** Optional: the provider's skills have tools. Only the service's gate calls this. */
export class SkillTools extends Context.Service<
  SkillTools,
  {
    /** Their handlers' requirements are already provided. */
    readonly tools: (locator: string) => Effect.Effect<ReadonlyArray<Tool>, GetError>
  }
>()("effect-skills/SkillTools") {}

/** A provider as one object. Each optional member that is present becomes a capability. */
export interface ProviderMembers extends Provides {
  readonly discover?: SkillDiscovery["Service"]["discover"] | undefined
  readonly listResources?: ResourceListing["Service"]["list"] | undefined
  readonly changes?: ChangeFeed["Service"]["changes"] | undefined
  readonly text?: SkillText["Service"]["text"] | undefined
  readonly tools?: SkillTools["Service"]["tools"] | undefined
}

/** The core only sorts the members under these same keys, and calls none of them. */
const toContext = (members: ProviderMembers): Context.Context<SkillProvider> =>
  Context.makeUnsafe(Core.toContext(members as never).unsafeMap)

/**
 * Makes a provider Layer from its members, or from a scoped Effect that builds them.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { providerLayer, ResourceNotFound } from "effect-skills-v4"
 *
 * const provider = providerLayer({
 *   name: "notes",
 *   names: ["tides"],
 *   get: (name) => Effect.succeed({ name, description: "Predict tides.", body: "Ask for the port." }),
 *   readResource: (_name, path) => Effect.fail(new ResourceNotFound({ path }))
 * })
 * ```
 */
export const providerLayer = <E = never, R = never>(
  members: ProviderMembers | Effect.Effect<ProviderMembers, E, R>
): Layer.Layer<SkillProvider, E, Exclude<R, Scope.Scope>> =>
  Layer.effectContext(Effect.isEffect(members) ? Effect.map(members, toContext) : Effect.succeed(toContext(members)))

/** A provider Layer with the host's word on it, which beats the provider's own. */
export interface ProviderOptions<E = never, R = never> extends Data.EntrySettings {
  readonly layer: Layer.Layer<SkillProvider, E, R>
}

/** What `providers` holds and `registerProvider` takes. */
export type ProviderEntry<E = never, R = never> = Layer.Layer<SkillProvider, E, R> | ProviderOptions<E, R>

// A provider may know a cwd by its Scope, so each Scope has one twin.
const outerScopes = new WeakMap<Scope3.Scope, Scope.Scope>()
const coreScopes = new WeakMap<Scope.Scope, Scope3.Scope>()

const pair = (outer: Scope.Scope, core: Scope3.Scope): void => {
  outerScopes.set(core, outer)
  coreScopes.set(outer, core)
}

const cwdScopeFromCore = Effect3.flatMap(Effect3.scope, (core) => {
  const known = outerScopes.get(core)
  return known ? Effect3.succeed(known) : Effect3.tap(scopeFromCore, (outer) => pair(outer, core))
})

const cwdScopeToCore = Effect.flatMap(Effect.scope, (outer) => {
  const known = coreScopes.get(outer)
  return known ? Effect.succeed(known) : Effect.tap(scopeToCore, (core) => Effect.sync(() => pair(outer, core)))
})

/** With its optional members too, since one that is dropped on the way may be a guard. */
type Whole<Service> = { readonly [Key in keyof Required<Service>]: Service[Key] }

// Candidates and tools are the core's own at run time, so the casts only change their types.
const ports = mergePorts(
  makePort(SkillProvider, Core.SkillProvider, {
    toCore: (provider): Whole<Core.SkillProvider["Type"]> => ({
      name: provider.name,
      names: provider.names,
      rank: provider.rank,
      remote: provider.remote,
      timeout: optionsToCore(provider.timeout),
      get: (locator) => toCore(() => provider.get(locator)),
      readResource: (locator, path) => toCore(() => provider.readResource(locator, path))
    }),
    fromCore: ({ get, readResource, timeout, ...settings }) => ({
      ...settings,
      timeout: timeout === undefined ? undefined : Duration3.toMillis(timeout),
      get: (locator) => run(() => get(locator)),
      readResource: (locator, path) => run(() => readResource(locator, path))
    })
  }),
  makePort(SkillDiscovery, Core.SkillDiscovery, {
    toCore: (outer) => ({
      discover: (lookup) =>
        Effect3.flatMap(cwdScopeFromCore, (scope) =>
          toCore(() => Scope.provide(outer.discover(lookup), scope))
        ) as never
    }),
    fromCore: (core) => ({
      discover: (lookup) =>
        Effect.flatMap(cwdScopeToCore, (scope) => run(() => Scope3.extend(core.discover(lookup), scope))) as never
    })
  }),
  makePort(ResourceListing, Core.ResourceListing, {
    toCore: (outer) => ({ list: (locator) => toCore(() => outer.list(locator)) }),
    fromCore: (core) => ({ list: (locator) => run(() => core.list(locator)) })
  }),
  makePort(ChangeFeed, Core.ChangeFeed, {
    toCore: ({ changes }) => ({ changes: feedToCore(changes) }),
    fromCore: ({ changes }) => ({ changes: feedFromCore(changes) })
  }),
  makePort(SkillText, Core.SkillText, {
    toCore: (outer) => ({ text: (locator) => toCore(() => outer.text(locator)) }),
    fromCore: (core) => ({ text: (locator) => run(() => core.text(locator)) })
  }),
  makePort(SkillTools, Core.SkillTools, {
    toCore: (outer) => ({ tools: (locator) => toCore(() => outer.tools(locator)) as never }),
    fromCore: (core) => ({ tools: (locator) => run(() => core.tools(locator)) as never })
  })
)

/** The capabilities that only the library's own sources have. They pass through Effect 4 unread. */
class Private extends Context.Service<Private, Context3.Context<never>>()("effect-skills/Private") {}

const withoutPublic = Context3.omit(
  ...[Core.SkillProvider, Core.SkillDiscovery, Core.ResourceListing, Core.ChangeFeed, Core.SkillText, Core.SkillTools]
)

/** One of the library's providers as a Layer of Effect 4. Its services go back to the core as they came. */
export const layerFromCore = <E>(layer: Layer3.Layer<Core.SkillProvider, E>): Layer.Layer<SkillProvider, FromCore<E>> =>
  Layer.effectContext<SkillProvider, FromCore<E>, Scope.Scope>(
    Effect.map(
      runScoped(() => Layer3.build(layer)),
      (output) =>
        // It has the twin of the core's `SkillProvider`.
        Context.add(ports.fromCore(output) as Context.Context<SkillProvider>, Private, withoutPublic(output))
    )
  )

const layerToCore = (layer: Layer.Layer<never, unknown, unknown>): Layer3.Layer<never, unknown> =>
  Layer3.scopedContext(
    Effect3.map(
      scopedToCore(() => Layer.build(layer)),
      (output) => Context3.merge(Context.getOrUndefined(output, Private) ?? Context3.empty(), ports.toCore(output))
    )
  )

/** Anything but a Layer stays as it is, for the core to refuse. */
const anyLayerToCore = (layer: unknown): unknown => (Layer.isLayer(layer) ? layerToCore(layer) : layer)

export const entryToCore = (entry: ProviderEntry<unknown, unknown>): CoreEntry<unknown> =>
  optionsToCore(Layer.isLayer(entry) ? layerToCore(entry) : replacing(entry, { layer: anyLayerToCore }))

export const entriesToCore = (
  entries: ReadonlyArray<ProviderEntry<unknown, unknown>>
): ReadonlyArray<CoreEntry<unknown>> =>
  // What is no list is left for the core to refuse.
  Array.isArray(entries) ? entries.map(entryToCore) : (entries as never)
