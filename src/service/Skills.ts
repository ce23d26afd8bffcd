/**
 * The public face of the skill service.
 * @module
 */
import type * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type * as Scope from "effect/Scope"
import type * as Stream from "effect/Stream"
import { checkKnownOptions, keysOnly, list, oneOf, type Rules, text } from "../internal/options.js"
import type { MemorySkill } from "../provider/memoryStore.js"
import type { Identity, Invoker, Resource, SkillDefinition, SkillDescriptor } from "../skill/Skill.js"
import type {
  DiscoveryNotSupported,
  GetError,
  InvalidSkill,
  LimitExceeded,
  ListResourcesError,
  ProviderNameTaken,
  ProviderNotFound,
  QueryTooLong,
  ReadResourceError,
  SkillUnavailable,
  SourceError
} from "../skill/SkillError.js"
import type { AnyTool, CallOrigin, SkillFiles, ToolRequirements } from "../skill/Tool.js"
import type { ApprovalDenied, ApprovalError, ApprovalRequest, UnsecuredRawSkill } from "../skill/ToolError.js"
import type { CallToolError, Refusal } from "./Gate.js"
import type { ProviderEntry } from "./ProviderEntry.js"
import type { Snapshot } from "./Snapshot.js"
import type { SearchHit, SearchOptions, SuggestOptions } from "./search.js"

/** From where, and for whom, skills are looked up. */
export interface Lookup extends CallOrigin {
  /** Decides the project roots. The service's own cwd by default. */
  readonly cwd?: string | undefined
  /** Set it whenever the result goes to a model: skills that are closed to this invoker then do not exist. */
  readonly invoker?: Invoker | undefined
  /** The `digest` that `get` gave. The read fails with `SkillVerificationFailed` if the skill has changed since. */
  readonly heldTo?: string | undefined
  /** The skills that the conversation has loaded, for a policy, an approver and a sandbox. Conversations set it. */
  readonly loaded?: ReadonlyArray<SkillDescriptor> | undefined
}

/** A lookup for a call to a tool. */
export interface CallOptions extends Lookup {
  /** The descriptor that the model was shown. The call is refused if another skill has taken the name since. */
  readonly shown?: Identity | undefined
  /** What the policy and the handler may read. Every skill that is open to a model by default. */
  readonly files?: SkillFiles | undefined
}

/** What `SkillService` offers. */
export interface Skills {
  /** The winning descriptors, by name. An invoker also gets each plugin's skill that lost its name, as `plugin:name`. */
  readonly list: (lookup?: Lookup) => Effect.Effect<ReadonlyArray<SkillDescriptor>>
  /** The host's whole view: winners, losers, diagnostics, and each provider's state. */
  readonly snapshot: (lookup?: Pick<Lookup, "cwd">) => Effect.Effect<Snapshot>
  /** A skill with its body, read afresh. */
  readonly get: (name: string, lookup?: Lookup) => Effect.Effect<SkillDefinition, GetError | ApprovalError>
  /** Every file of a skill but `SKILL.md`, by path. */
  readonly listResources: (name: string, lookup?: Lookup) => Effect.Effect<ReadonlyArray<Resource>, ListResourcesError>
  /** One file of a skill. */
  readonly readResource: (
    name: string,
    path: string,
    lookup?: Lookup
  ) => Effect.Effect<Uint8Array, ReadResourceError | ApprovalError>
  /** The skills that best fit a query, best first. */
  readonly search: (query: string, options?: SearchOptions) => Effect.Effect<ReadonlyArray<SearchHit>, QueryTooLong>
  /** The few skills that clearly fit a user's message, best first, or none. */
  readonly suggest: (message: string, options?: SuggestOptions) => Effect.Effect<ReadonlyArray<SearchHit>>
  /** The only way to a tool's handler. Takes and gives JSON. */
  readonly callTool: (
    skill: string,
    tool: string,
    input: unknown,
    options?: CallOptions
  ) => Effect.Effect<unknown, CallToolError>
  /** Stores a pending request if this call needs approval, for hosts that ask ahead. It never runs the tool. */
  readonly requestApproval: (
    skill: string,
    tool: string,
    input: unknown,
    options?: CallOptions
  ) => Effect.Effect<ApprovalRequest | undefined, Refusal | ApprovalDenied>
  /** Fails if any raw skill, shadowed or not, has no policy, or if a provider cannot be reached to tell. */
  readonly assertSecured: (lookup?: Pick<Lookup, "cwd">) => Effect.Effect<void, UnsecuredRawSkill | SkillUnavailable>
  /** All that one provider lists, shadowed or not. */
  readonly discover: (
    provider: string,
    lookup?: Lookup
  ) => Effect.Effect<ReadonlyArray<SkillDescriptor>, DiscoveryNotSupported | ProviderNotFound | SourceError>
  /** Adds a skill until the Scope closes. The first registration of a name wins. */
  readonly register: <S extends MemorySkill<AnyTool>>(
    skill: S
  ) => Effect.Effect<void, InvalidSkill | LimitExceeded | UnsecuredRawSkill, Scope.Scope | ToolRequirements<S>>
  /** Adds a provider until the Scope closes, and gives the name that it got. */
  readonly registerProvider: <E, R>(
    entry: ProviderEntry<E, R>
  ) => Effect.Effect<string, E | ProviderNameTaken, R | Scope.Scope>
  /** Makes the next read ask every provider again. */
  readonly refresh: Effect.Effect<void>
  /** The new revision after each change. A slow reader skips to the latest. */
  readonly changes: Stream.Stream<number>
}

const lookupRules: Rules<Lookup> = {
  cwd: text,
  invoker: oneOf("model", "user"),
  heldTo: text,
  loaded: list,
  caller: text,
  conversation: text,
  callId: text
}

/** With the keys of a search and of a call to a tool. */
const everyLookupRule = { ...lookupRules, ...keysOnly("limit", "category", "filter", "shown", "files", "signal") }

export const checkLookup = (lookup: unknown): void => {
  if (lookup === null || Predicate.isString(lookup)) throw new TypeError("A lookup must be an object, such as { cwd }.")
  checkKnownOptions("A lookup", lookup, everyLookupRule)
}
