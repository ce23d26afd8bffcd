/**
 * The methods of the skill service in Effect 4, and their twins in the core.
 * @module
 */
import * as Effect3 from "effect/Effect"
import type * as Effect from "effect-4/Effect"
import type * as Scope from "effect-4/Scope"
import type * as Stream from "effect-4/Stream"
import type * as Core from "../../index.js"
import { feedFromCore, feedToCore, toCore } from "./bridge.js"
import type * as Data from "./data.js"
import type * as Errors from "./errors.js"
import { filterToCore, replacing } from "./options.js"
import { makeTwins, type Twins } from "./Port.js"
import { entryToCore, type ProviderEntry } from "./Provider.js"
import { files, run, runScoped, type SkillFiles } from "./services.js"
import { type AnyTool, type MemorySkill, skillToCore, type ToolRequirements } from "./Tool.js"

/** A lookup for a call to a tool. */
export interface CallOptions extends Data.CallSettings {
  /** What the policy and the handler may read. Every skill that is open to a model by default. */
  readonly files?: SkillFiles | undefined
}

type Descriptors = ReadonlyArray<Data.SkillDescriptor>
type Hits = ReadonlyArray<Data.SearchHit>

/** What `SkillService` offers. */
export interface Skills {
  /** The winning descriptors, by name. An invoker also gets each plugin's skill that lost its name, as `plugin:name`. */
  readonly list: (lookup?: Data.Lookup) => Effect.Effect<Descriptors>
  /** The host's whole view: winners, losers, diagnostics, and each provider's state. */
  readonly snapshot: (lookup?: Pick<Data.Lookup, "cwd">) => Effect.Effect<Data.Snapshot>
  /** A skill with its body, read afresh. */
  readonly get: (
    name: string,
    lookup?: Data.Lookup
  ) => Effect.Effect<Data.SkillDefinition, Errors.GetError | Errors.ApprovalError>
  /** Every file of a skill but `SKILL.md`, by path. */
  readonly listResources: (
    name: string,
    lookup?: Data.Lookup
  ) => Effect.Effect<ReadonlyArray<Data.Resource>, Errors.ListResourcesError>
  /** One file of a skill. */
  readonly readResource: (
    name: string,
    path: string,
    lookup?: Data.Lookup
  ) => Effect.Effect<Uint8Array, Errors.ReadResourceError | Errors.ApprovalError>
  /** The skills that best fit a query, best first. */
  readonly search: (query: string, options?: Data.SearchOptions) => Effect.Effect<Hits, Errors.QueryTooLong>
  /** The few skills that clearly fit a user's message, best first, or none. */
  readonly suggest: (message: string, options?: Data.SuggestOptions) => Effect.Effect<Hits>
  /** The only way to a tool's handler. Takes and gives JSON. */
  readonly callTool: (
    skill: string,
    tool: string,
    input: unknown,
    options?: CallOptions
  ) => Effect.Effect<unknown, Errors.CallToolError>
  /** Stores a pending request if this call needs approval, for hosts that ask ahead. It never runs the tool. */
  readonly requestApproval: (
    skill: string,
    tool: string,
    input: unknown,
    options?: CallOptions
  ) => Effect.Effect<Data.ApprovalRequest | undefined, Errors.Refusal | Errors.ApprovalDenied>
  /** Fails if any raw skill, shadowed or not, has no policy, or if a provider cannot be reached to tell. */
  readonly assertSecured: (
    lookup?: Pick<Data.Lookup, "cwd">
  ) => Effect.Effect<void, Errors.UnsecuredRawSkill | Errors.SkillUnavailable>
  /** All that one provider lists, shadowed or not. */
  readonly discover: (
    provider: string,
    lookup?: Data.Lookup
  ) => Effect.Effect<Descriptors, Errors.DiscoveryNotSupported | Errors.ProviderNotFound | Errors.SourceError>
  /** Adds a skill until the Scope closes. The first registration of a name wins. */
  readonly register: <S extends MemorySkill<AnyTool>>(
    skill: S
  ) => Effect.Effect<
    void,
    Errors.InvalidSkill | Errors.LimitExceeded | Errors.UnsecuredRawSkill,
    Scope.Scope | ToolRequirements<S>
  >
  /** Adds a provider until the Scope closes, and gives the name that it got. */
  readonly registerProvider: <E, R>(
    entry: ProviderEntry<E, R>
  ) => Effect.Effect<string, E | Errors.ProviderNameTaken, R | Scope.Scope>
  /** Makes the next read ask every provider again. */
  readonly refresh: Effect.Effect<void>
  /** The new revision after each change. A slow reader skips to the latest. */
  readonly changes: Stream.Stream<number>
}

export const callOptionsToCore = (options: CallOptions | undefined): Core.CallOptions =>
  replacing(options, { files: files.toCore })

const callOptionsFromCore = (options: Core.CallOptions | undefined): CallOptions =>
  replacing(options, { files: files.fromCore })

const skillsFromCore = (core: Core.Skills): Skills =>
  ({
    list: (lookup) => run(() => core.list(lookup)),
    snapshot: (lookup) => run(() => core.snapshot(lookup)),
    get: (name, lookup) => run(() => core.get(name, lookup)),
    listResources: (name, lookup) => run(() => core.listResources(name, lookup)),
    readResource: (name, path, lookup) => run(() => core.readResource(name, path, lookup)),
    search: (query, options) => run(() => core.search(query, filterToCore(options))),
    suggest: (message, options) => run(() => core.suggest(message, filterToCore(options))),
    callTool: (skill, tool, input, options) => run(() => core.callTool(skill, tool, input, callOptionsToCore(options))),
    requestApproval: (skill, tool, input, options) =>
      run(() => core.requestApproval(skill, tool, input, callOptionsToCore(options))),
    assertSecured: (lookup) => run(() => core.assertSecured(lookup)),
    discover: (provider, lookup) => run(() => core.discover(provider, lookup)),
    register: (skill) => runScoped(() => core.register(skillToCore(skill))),
    // The Layer's own failure comes back as it went in.
    registerProvider: (entry) => runScoped(() => core.registerProvider(entryToCore(entry))) as never,
    refresh: run(() => core.refresh),
    changes: feedFromCore(core.changes)
  }) satisfies Skills & Record<keyof Core.Skills, unknown>

const neverRegisters = (): Effect3.Effect<never> => Effect3.dieMessage("A conversation registers nothing.")

/** A host's own stand-in for the service, such as a test double, for a conversation to read through. */
const standInToCore = (outer: Skills): Core.Skills => ({
  list: (lookup) => toCore(() => outer.list(lookup)),
  snapshot: (lookup) => toCore(() => outer.snapshot(lookup)),
  get: (name, lookup) => toCore(() => outer.get(name, lookup)),
  listResources: (name, lookup) => toCore(() => outer.listResources(name, lookup)),
  readResource: (name, path, lookup) => toCore(() => outer.readResource(name, path, lookup)),
  search: (query, options) => toCore(() => outer.search(query, options)),
  suggest: (message, options) => toCore(() => outer.suggest(message, options)),
  callTool: (skill, tool, input, options) =>
    toCore(() => outer.callTool(skill, tool, input, callOptionsFromCore(options))),
  requestApproval: (skill, tool, input, options) =>
    toCore(() => outer.requestApproval(skill, tool, input, callOptionsFromCore(options))),
  assertSecured: (lookup) => toCore(() => outer.assertSecured(lookup)),
  discover: (provider, lookup) => toCore(() => outer.discover(provider, lookup)),
  register: neverRegisters,
  registerProvider: neverRegisters,
  refresh: toCore(() => outer.refresh),
  changes: feedToCore(outer.changes)
})

export const skills: Twins<Skills, Core.Skills> = makeTwins({ toCore: standInToCore, fromCore: skillsFromCore })
