/**
 * The skill service in Effect 4: its key, its Layers, and the approvals that it runs itself.
 * @module
 */
import * as Context3 from "effect/Context"
import * as Effect3 from "effect/Effect"
import * as Layer3 from "effect/Layer"
import * as Context from "effect-4/Context"
import * as Effect from "effect-4/Effect"
import * as Layer from "effect-4/Layer"
import type * as Scope from "effect-4/Scope"
import * as Core from "../../index.js"
import type { ServiceOptions as CoreOptions } from "../../service/SkillService.js"
import type * as Data from "./data.js"
import type {
  ApprovalListingNotSupported,
  ApprovalNotFound,
  CallToolError,
  FromCore,
  ProviderNameTaken
} from "./errors.js"
import { optionsToCore, replacing } from "./options.js"
import { entriesToCore, type ProviderEntry } from "./Provider.js"
import { type CallOptions, callOptionsToCore, type Skills, skills } from "./Skills.js"
import { type ApprovalStore, run, runScoped } from "./services.js"
import { type AnyTool, type HostTools, type Tool, type ToolRequirements, withPolicyToCore } from "./Tool.js"

/** How a service is set up. A child takes from its parent whatever it leaves out, but for `name` and `providers`. */
export interface ServiceOptions<P, T extends AnyTool = Tool> extends Data.ServiceSettings {
  /** In order: between equal ranks, the earlier wins. */
  readonly providers?: ReadonlyArray<P> | undefined
  /** Tools that a skill gets by naming them, once it is loaded. A child's replace its parent's, for every skill. */
  readonly hostTools?: HostTools<T> | undefined
}

type AnyEntry = ProviderEntry<unknown, unknown>

type LayerOf<P> = P extends { readonly layer: infer L } ? L : P

/** How building these entries can fail. Only a name that the host gave can be refused. */
type ErrorOf<P> = P extends unknown
  ?
      | (LayerOf<P> extends Layer.Layer<never, infer E, unknown> ? E : never)
      | ("name" extends keyof P ? ProviderNameTaken : never)
  : never

/** What building these entries needs. */
type RequirementsOf<P> = P extends unknown
  ? LayerOf<P> extends Layer.Layer<never, unknown, infer R>
    ? R
    : never
  : never

export const serviceOptionsToCore = <T extends AnyTool>(
  options: ServiceOptions<AnyEntry, T> | undefined
): CoreOptions<never, never> =>
  optionsToCore(replacing(options, { providers: entriesToCore, hostTools: withPolicyToCore }))

/** Calls the core with the twin of the service in context. */
export const runWithService = <A, E>(
  call: () => Effect3.Effect<A, E, unknown>
): Effect.Effect<A, FromCore<E>, SkillService> =>
  SkillService.use((outer) => run(() => Effect3.provideService(call(), Core.SkillService, skills.toCore(outer))))

// TypeScript cannot infer one `E` and `R` from a list of unlike Layers, so the callers compute their unions from `P`.
const build = <E>(layer: Layer3.Layer<Core.SkillService, unknown, unknown>): Effect.Effect<Skills, E, Scope.Scope> =>
  Effect.map(
    runScoped(() => Layer3.build(layer)),
    (output) => skills.fromCore(Context3.get(output, Core.SkillService))
  ) as Effect.Effect<Skills, E, Scope.Scope>

/**
 * Finds skills in many providers, merges them by rank, and loads them on demand.
 *
 * @example
 * ```ts
 * import { Effect } from "effect"
 * import { SkillService } from "effect-skills-v4"
 * import * as FileSystemProvider from "effect-skills-v4/filesystem"
 *
 * const SkillsLive = SkillService.layer({ providers: [FileSystemProvider.layerNode({ roots: ["./skills"] })] })
 * const program = Effect.gen(function* () {
 *   const skills = yield* SkillService
 *   return yield* skills.list()
 * })
 * console.log(await Effect.runPromise(Effect.provide(program, SkillsLive)))
 * ```
 */
export class SkillService extends Context.Service<SkillService, Skills>()("effect-skills/SkillService") {
  /** A service over these providers. Its errors and requirements are the union of theirs. */
  static layer<P extends AnyEntry = never, T extends AnyTool = never>(
    options?: ServiceOptions<P, T>
  ): Layer.Layer<SkillService, ErrorOf<P>, RequirementsOf<P> | ToolRequirements<HostTools<T>>> {
    return Layer.effect(SkillService, build<ErrorOf<P>>(Core.SkillService.layer(serviceOptionsToCore(options))))
  }

  /** Lays providers over the service in context, for one agent or tenant. Nothing of it shows in the parent or a sibling. */
  static layerChild<P extends AnyEntry = never, T extends AnyTool = never>(
    options?: ServiceOptions<P, T>
  ): Layer.Layer<SkillService, ErrorOf<P>, RequirementsOf<P> | ToolRequirements<HostTools<T>> | SkillService> {
    const child = Core.SkillService.layerChild(serviceOptionsToCore(options))
    return Layer.effect(
      SkillService,
      SkillService.use((parent) =>
        build<ErrorOf<P>>(Layer3.provide(child, Layer3.succeed(Core.SkillService, skills.toCore(parent))))
      )
    )
  }
}

/** The requests that wait for a person, from the service in context and its children. Those that expire first come first. */
export const pendingApprovals = (
  filter?: Data.PendingFilter
): Effect.Effect<ReadonlyArray<Data.ApprovalRequest>, ApprovalListingNotSupported, SkillService | ApprovalStore> =>
  runWithService(() => Core.pendingApprovals(filter))

/** Says yes to a pending request. The same call then runs once, in the service that asked. */
export const grantApproval = (id: string): Effect.Effect<Data.ApprovalRequest, ApprovalNotFound, ApprovalStore> =>
  run(() => Core.grantApproval(id))

/** Says no to a pending request, so that it can no longer be granted. */
export const denyApproval = (id: string): Effect.Effect<Data.ApprovalRequest, ApprovalNotFound, ApprovalStore> =>
  run(() => Core.denyApproval(id))

/** Runs the call that a granted request holds, once, through the gate and in its caller's name. */
export const runApproved = (
  id: string,
  options?: Pick<CallOptions, "cwd" | "files">
): Effect.Effect<unknown, ApprovalNotFound | CallToolError, SkillService | ApprovalStore> =>
  runWithService(() => Core.runApproved(id, callOptionsToCore(options)))
