/**
 * The `execution-debugging` skill: shell commands and skills' scripts, in a sandbox and under the host's policy.
 * @module
 */
import "../../peers/effect-skills-needs-effect@3-or-use-effect-skills-v4.js"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as MemoryProvider from "../../provider/MemoryProvider.js"
import { Rank, type SkillProvider } from "../../provider/Provider.js"
import * as SecureSkill from "../../security/SecureSkill.js"
import type { InvalidOptions } from "../../skill/SkillError.js"
import { requirePolicy } from "../../system/options.js"
import { layerBubblewrap } from "./bubblewrap.js"
import { NAME, type Options, type Sandbox } from "./Sandbox.js"
import { skill } from "./skill.js"
import { layerUnsafeHost, type UnsafeOptions } from "./unsafeHost.js"

export { materialize, SkillWriteFailed } from "../../system/skillFolder.js"
export { type Command, CommandNotStarted, LogUnreadable, type Outcome, Sandbox, SandboxUnavailable } from "./Sandbox.js"
export { layerBubblewrap, layerUnsafeHost, type Options, skill, type UnsafeOptions }

/** A level, or a rule, for each tool. One that is left out is blocked. */
export type Policy = SecureSkill.Policy<(typeof skill.tools)[number]>

type Secured<O> = O & { readonly policy: Policy }

const provider = <O>(
  options: Secured<O>,
  backend: (options: Omit<Secured<O>, "policy">) => Layer.Layer<Sandbox, InvalidOptions>
): Layer.Layer<SkillProvider, InvalidOptions> =>
  Layer.unwrapEffect(
    Effect.map(requirePolicy(NAME, options), ({ policy, ...rest }) =>
      Layer.provide(
        MemoryProvider.layer([SecureSkill.make(skill, policy)], { name: NAME, rank: Rank.builtIn }),
        backend(rest)
      )
    )
  )

/**
 * A provider of the skill under the host's policy, whose commands run under bubblewrap.
 *
 * @example
 * ```ts
 * import { SkillService } from "effect-skills"
 * import * as Execution from "effect-skills/builtins/execution-debugging"
 *
 * const provider = Execution.layer({ workspace: "./work", policy: { run_command: "REQUIRES_HITL" } })
 * const SkillsLive = SkillService.layer({ providers: [provider] })
 * ```
 */
export const layer = (options: Secured<Options>): Layer.Layer<SkillProvider, InvalidOptions> =>
  provider<Options>(options, layerBubblewrap)

/** `layer` with no sandbox: commands have this user's files and the network. */
export const layerUnsafe = (options: Secured<UnsafeOptions>): Layer.Layer<SkillProvider, InvalidOptions> =>
  provider<UnsafeOptions>(options, layerUnsafeHost)
