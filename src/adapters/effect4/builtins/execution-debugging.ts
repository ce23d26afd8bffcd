/**
 * `effect-skills-v4/builtins/execution-debugging`: commands and skills' scripts, under the host's policy.
 * @module
 */
import type * as Layer from "effect-4/Layer"
import * as Core from "../../../builtins/execution-debugging/index.js"
import type { ExecutionParams, ExecutionOptions as Options, UnsafeExecutionOptions as UnsafeOptions } from "../data.js"
import type { InvalidOptions } from "../errors.js"
import { optionsToCore } from "../options.js"
import { layerFromCore, type SkillProvider } from "../Provider.js"
import { type PolicyFor, withPolicyToCore } from "../Tool.js"

export type { Options, UnsafeOptions }

/** A level, or a rule, for each tool. One that is left out is blocked. */
export type Policy = PolicyFor<ExecutionParams>

/**
 * A provider of the skill under the host's policy, whose commands run under bubblewrap.
 *
 * @example
 * ```ts
 * import { SkillService } from "effect-skills-v4"
 * import * as Execution from "effect-skills-v4/builtins/execution-debugging"
 *
 * const provider = Execution.layer({ workspace: "./work", policy: { run_command: "REQUIRES_HITL" } })
 * const SkillsLive = SkillService.layer({ providers: [provider] })
 * ```
 */
export const layer = (options: Options & { readonly policy: Policy }): Layer.Layer<SkillProvider, InvalidOptions> =>
  layerFromCore(Core.layer(optionsToCore(withPolicyToCore(options))))

/** `layer` with no sandbox: commands have this user's files and the network. */
export const layerUnsafe = (
  options: UnsafeOptions & { readonly policy: Policy }
): Layer.Layer<SkillProvider, InvalidOptions> =>
  layerFromCore(Core.layerUnsafe(optionsToCore(withPolicyToCore(options))))
