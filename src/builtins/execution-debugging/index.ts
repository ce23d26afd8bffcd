import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as MemoryProvider from "../../provider/MemoryProvider.js"
import { Rank, type SkillProvider } from "../../provider/Provider.js"
import * as SecureSkill from "../../security/SecureSkill.js"
import type { InvalidSkill } from "../../skill/SkillError.js"
import { checkPolicy } from "../../system/checkOptions.js"
import { layerBubblewrap } from "./bubblewrap.js"
import { Options } from "./options.js"
import { NAME, type Sandbox } from "./Sandbox.js"
import { skill } from "./skill.js"
import { layerUnsafeHost, type UnsafeOptions } from "./unsafeHost.js"

export { materialize } from "../../system/materialize.js"
export { SkillWriteFailed } from "../../system/writeSkillFolder.js"
export { CommandNotStarted, LogUnreadable, SandboxUnavailable } from "./errors.js"
export { type Command, type Outcome, Sandbox } from "./Sandbox.js"
export { layerBubblewrap, layerUnsafeHost, Options, skill }

/** A level, or a rule, for each tool. One that is left out is blocked. */
export type Policy = SecureSkill.Policy<(typeof skill.tools)[number]>

type Provider = Layer.Layer<SkillProvider, InvalidSkill>

const provider = (policy: Policy, backend: Layer.Layer<Sandbox, InvalidSkill>): Provider =>
  checkPolicy(NAME, policy).pipe(
    Effect.map((rules) => MemoryProvider.layer([SecureSkill.make(skill, rules)], { name: NAME, rank: Rank.builtIn })),
    Layer.unwrapEffect,
    Layer.provide(backend)
  )

/** A provider of the skill under the host's policy, whose commands run under bubblewrap. */
export const layer = ({ policy, ...options }: Options & { readonly policy: Policy }): Provider =>
  provider(policy, layerBubblewrap(options))

/** `layer` with no sandbox: commands have this user's files and the network. */
export const layerUnsafe = ({ policy, ...options }: UnsafeOptions & { readonly policy: Policy }): Provider =>
  provider(policy, layerUnsafeHost(options))
