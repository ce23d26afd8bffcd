/**
 * The provider contract: one service that every provider has, optional services for its capabilities, and the way from
 * a plain object to a Layer of them.
 * @module
 */
import * as Context from "effect/Context"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as FiberRef from "effect/FiberRef"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import type * as Stream from "effect/Stream"
import { checkKnownOptions, keysOnly } from "../internal/options.js"
import type { Secured } from "../security/Policy.js"
import type { Diagnostic } from "../skill/Diagnostic.js"
import type { Resource, SkillFields, SkillOrigin } from "../skill/Skill.js"
import type {
  DiscoveryNotSupported,
  GetError,
  ListResourcesError,
  ReadResourceError,
  SourceError
} from "../skill/SkillError.js"
import type { AnyTool, Tool } from "../skill/Tool.js"

/** Who keeps a contested name: the lower rank. */
export const Rank = { project: 100, runtime: 250, explicit: 300, user: 400, remote: 500, builtIn: 600 } as const

/** A skill as its provider reads it. */
export interface SkillContent extends SkillFields, SkillOrigin {
  readonly body: string
}

/**
 * A skill as its provider lists it. Freeze a candidate and return the same object for as long as the skill and its
 * body are unchanged, and the service reuses all the work that it did on it.
 */
export interface Candidate extends SkillFields, SkillOrigin, Partial<Secured> {
  /** Only their descriptions are read here. Spread a `SecureSkill` into the candidate to bring its policy. */
  readonly tools?: ReadonlyArray<AnyTool> | undefined
  /** What the provider needs to find the skill again. Nothing else reads it. */
  readonly locator: string
  readonly rank?: number | undefined
}

/** What a provider found for one cwd. */
export interface Discovery {
  readonly candidates: ReadonlyArray<Candidate>
  readonly diagnostics?: ReadonlyArray<Diagnostic> | undefined
  /** The places that it looked in. */
  readonly searched?: ReadonlyArray<string> | undefined
  /** What the source calls this version of all its skills, such as a number or a commit. It is for operators. */
  readonly release?: string | undefined
  /** `false` when part of the source was out of reach. Missing skills then keep their names, and it is asked again. */
  readonly complete?: boolean | undefined
  /** With `complete: false`: waiting will not bring the rest, as with a `SkillUnavailable` that is `permanent`. */
  readonly permanent?: boolean | undefined
}

/** The one service that every provider Layer provides. */
export class SkillProvider extends Context.Tag("effect-skills/SkillProvider")<
  SkillProvider,
  {
    readonly name: string
    readonly get: (locator: string) => Effect.Effect<SkillContent, GetError>
    /** `path` arrives normalised and inside the skill. `SKILL.md` is the skill's own file, byte for byte. */
    readonly readResource: (locator: string, path: string) => Effect.Effect<Uint8Array, ReadResourceError>
    /** The skills to ask for where there is no discovery. Each name is its own locator. */
    readonly names?: ReadonlyArray<string> | undefined
    /** For candidates without a rank of their own. `Rank.explicit` by default. */
    readonly rank?: number | undefined
    /** Its skills come from beyond the host's own code and disk. True by default if its rank is `Rank.remote`. */
    readonly remote?: boolean | undefined
    /** How long one call may take, where the service's default is too short. */
    readonly timeout?: Duration.DurationInput | undefined
  }
>() {}

/** Optional: the provider can tell which skills it has. */
export class SkillDiscovery extends Context.Tag("effect-skills/SkillDiscovery")<
  SkillDiscovery,
  {
    /** Every call for one cwd gets the same Scope, which closes when that cwd is evicted or the provider released. */
    readonly discover: (lookup: {
      readonly cwd: string
      /** True when only the provider's own `ChangeFeed` led to this call, so it need not look for unreported changes. */
      readonly afterChange?: boolean | undefined
    }) => Effect.Effect<Discovery, SourceError | DiscoveryNotSupported, Scope.Scope>
  }
>() {}

/** Optional: the provider can tell which files a skill has. */
export class ResourceListing extends Context.Tag("effect-skills/ResourceListing")<
  ResourceListing,
  {
    /** Every file but `SKILL.md`. */
    readonly list: (locator: string) => Effect.Effect<ReadonlyArray<Resource>, ListResourcesError>
  }
>() {}

/** Optional: the provider can tell when to ask it again. */
export class ChangeFeed extends Context.Tag("effect-skills/ChangeFeed")<
  ChangeFeed,
  {
    /** One element after each real change. A feed that fails is subscribed to again, with backoff. */
    readonly changes: Stream.Stream<unknown, SourceError>
  }
>() {}

/** Optional: reading every body is cheap, so search may do it. */
export class SkillText extends Context.Tag("effect-skills/SkillText")<
  SkillText,
  { readonly text: (locator: string) => Effect.Effect<string, GetError> }
>() {}

/** Optional: the provider's skills have tools. Only the service's gate calls this. */
export class SkillTools extends Context.Tag("effect-skills/SkillTools")<
  SkillTools,
  {
    /** Their handlers' requirements are already provided. */
    readonly tools: (locator: string) => Effect.Effect<ReadonlyArray<Tool>, GetError>
  }
>() {}

/** One version of a skill. */
export interface Pin {
  /** Covers every file. */
  readonly digest: string
  /** Reads this version, or fails with `SkillChanged`. */
  readonly locator: string
}

/** Optional, and for the library's own sources: the provider knows a skill's digest without fetching any file. */
class SkillPinning extends Context.Tag("effect-skills/SkillPinning")<
  SkillPinning,
  { readonly pin: (locator: string) => Effect.Effect<Pin | undefined, GetError> }
>() {}

/** Optional, and for the library's own sources: this process writes to the source, and must then read what it wrote. */
class OwnWrites extends Context.Tag("effect-skills/OwnWrites")<
  OwnWrites,
  { readonly onWrite: (invalidate: Effect.Effect<void>) => Effect.Effect<void, never, Scope.Scope> }
>() {}

/** A provider as one object. Each optional member that is present becomes a capability. */
export interface ProviderMembers extends Context.Tag.Service<SkillProvider> {
  readonly discover?: Context.Tag.Service<SkillDiscovery>["discover"] | undefined
  readonly listResources?: Context.Tag.Service<ResourceListing>["list"] | undefined
  readonly changes?: Context.Tag.Service<ChangeFeed>["changes"] | undefined
  readonly text?: Context.Tag.Service<SkillText>["text"] | undefined
  readonly tools?: Context.Tag.Service<SkillTools>["tools"] | undefined
}

/** The members, with the capabilities that only the library's own sources have. */
export interface SourceMembers extends ProviderMembers {
  readonly [PinKey]?: Context.Tag.Service<SkillPinning>["pin"] | undefined
  readonly [OnWriteKey]?: Context.Tag.Service<OwnWrites>["onWrite"] | undefined
}

/** A symbol, so that no method of a host's provider is taken for it. */
export const PinKey: unique symbol = Symbol.for("effect-skills/pin")

/** A write runs `invalidate` before it returns, whereas a `ChangeFeed` is heard a moment later. */
export const OnWriteKey: unique symbol = Symbol.for("effect-skills/onWrite")

// Here and in `membersOf`, each member is called through its owner, which may be an instance of a class.

const required = (provider: Context.Tag.Service<SkillProvider>): Context.Tag.Service<SkillProvider> => ({
  name: provider.name,
  names: provider.names,
  rank: provider.rank,
  remote: provider.remote,
  timeout: provider.timeout,
  get: (locator) => provider.get(locator),
  readResource: (locator, path) => provider.readResource(locator, path)
})

const memberRules = keysOnly(
  ...["name", "get", "readResource", "names", "rank", "remote", "timeout"],
  ...["discover", "listResources", "changes", "text", "tools"]
)

export const toContext = (members: SourceMembers): Context.Context<SkillProvider> => {
  // The fields of a class's instance are its own state, so `texts` or `_changes` is no slip there.
  const isPlain = [Object.prototype, null].includes(Object.getPrototypeOf(members))
  if (isPlain) checkKnownOptions("providerLayer", members, memberRules)
  const { discover, listResources, changes, text, tools, [PinKey]: pin, [OnWriteKey]: onWrite } = members
  let context = Context.make(SkillProvider, required(members))
  if (discover) context = Context.add(context, SkillDiscovery, { discover: discover.bind(members) })
  if (listResources) context = Context.add(context, ResourceListing, { list: listResources.bind(members) })
  if (changes) context = Context.add(context, ChangeFeed, { changes })
  if (text) context = Context.add(context, SkillText, { text: text.bind(members) })
  if (tools) context = Context.add(context, SkillTools, { tools: tools.bind(members) })
  if (pin) context = Context.add(context, SkillPinning, { pin })
  if (onWrite) context = Context.add(context, OwnWrites, { onWrite })
  return context
}

/**
 * Makes a provider Layer from its members, or from a scoped Effect that builds them.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { providerLayer, ResourceNotFound } from "effect-skills"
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
  Layer.scopedContext(Effect.isEffect(members) ? Effect.map(members, toContext) : Effect.succeed(toContext(members)))

/** The reverse of `providerLayer`. It reads a Layer's own output, so no capability is borrowed from elsewhere. */
export const membersOf = (output: Context.Context<SkillProvider>): SourceMembers => {
  const capability = <I, S>(tag: Context.Tag<I, S>): S | undefined =>
    Option.getOrUndefined(Context.getOption(output, tag))
  const [discovery, listing, text] = [capability(SkillDiscovery), capability(ResourceListing), capability(SkillText)]
  const tools = capability(SkillTools)
  const feed = capability(ChangeFeed)
  return {
    ...required(Context.get(output, SkillProvider)),
    discover: discovery && ((lookup) => discovery.discover(lookup)),
    listResources: listing && ((locator) => listing.list(locator)),
    // Plain JavaScript may give the Stream itself. Anything else then fails as a feed does, with a diagnostic.
    changes: feed && (feed.changes ?? (feed as never)),
    text: text && ((locator) => text.text(locator)),
    tools: tools && ((locator) => tools.tools(locator)),
    [PinKey]: capability(SkillPinning)?.pin,
    [OnWriteKey]: capability(OwnWrites)?.onWrite
  }
}

/**
 * During `discover`: a number that moves when the host calls `refresh`. A provider whose cwds share their work checks
 * everything once for each refresh, and not once for each cwd.
 */
export const currentRefresh: FiberRef.FiberRef<number | undefined> = FiberRef.unsafeMake<number | undefined>(undefined)

/** On a candidate of the library's own sources: equal for equal bodies, so that search need not read one again. */
export const TextKey: unique symbol = Symbol.for("effect-skills/TextKey")

/** On a candidate that lies among a repository's test fixtures. */
export const FixtureKey: unique symbol = Symbol.for("effect-skills/Fixture")

/** On a candidate that its own source withholds, as the lock does: why, in whole sentences. */
export const WithheldKey: unique symbol = Symbol.for("effect-skills/Withheld")

/** On a candidate that its source had to rename: the name that it would have had, by which a host may restrict it. */
export const OriginalNameKey: unique symbol = Symbol.for("effect-skills/OriginalName")

export const originalNameOf = (candidate: Candidate): string | undefined =>
  OriginalNameKey in candidate && typeof candidate[OriginalNameKey] === "string"
    ? candidate[OriginalNameKey]
    : undefined
