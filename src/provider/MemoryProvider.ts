/**
 * A provider of skills made in code, for an application's own skills and for tests.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type * as Layer from "effect/Layer"
import { checkKnownOptions, keysOnly } from "../internal/options.js"
import { forEachInSlices } from "../internal/slices.js"
import { type Diagnostic, error } from "../skill/Diagnostic.js"
import { type Limits, resolveLimits } from "../skill/Limits.js"
import type { AnyTool, ToolRequirements } from "../skill/Tool.js"
import { type MemorySkill, makeMemoryStore, storeSkill } from "./memoryStore.js"
import { providerLayer, type SkillProvider } from "./Provider.js"
import { refuseGuards } from "./validate.js"

/** How a memory provider presents itself. The switches let a test stand in for a less able provider. */
export interface Options {
  /** `memory` by default. */
  readonly name?: string | undefined
  readonly rank?: number | undefined
  /** `false` leaves out `SkillDiscovery`, so that only `names` are served. */
  readonly discovery?: boolean | undefined
  /** The pinned names when discovery is off. All of the skills by default. */
  readonly names?: ReadonlyArray<string> | undefined
  /** `false` leaves out `ResourceListing`. */
  readonly resourceListing?: boolean | undefined
  /** `false` leaves out `SkillText`. */
  readonly text?: boolean | undefined
  readonly limits?: Partial<Limits> | undefined
}

const rules = keysOnly("name", "rank", "discovery", "names", "resourceListing", "text", "limits")

/**
 * A provider of skills made in code. An invalid one costs only itself, and leaves a diagnostic.
 * The Layer requires what the skills' tools require.
 *
 * @example
 * ```ts
 * import { MemoryProvider, SkillService } from "effect-skills"
 *
 * const greet = { name: "greet", description: "Greet a new user.", body: "Say hello." }
 * const TestSkills = SkillService.layer({ providers: [MemoryProvider.layer([greet])] })
 * ```
 */
export const layer = <S extends MemorySkill<AnyTool> = never>(
  skills: ReadonlyArray<S>,
  options: Options = {}
): Layer.Layer<SkillProvider, never, ToolRequirements<S>> =>
  providerLayer(
    Effect.gen(function* () {
      refuseGuards("MemoryProvider", options)
      checkKnownOptions("MemoryProvider", options, rules)
      const store = makeMemoryStore()
      const services = yield* Effect.context<never>()
      const limits = resolveLimits(options.limits)
      const diagnostics: Array<Diagnostic> = []
      const names = new Set<string>()
      yield* forEachInSlices(skills, (skill, index) => {
        const stored = storeSkill(skill, limits, services)
        if (Either.isLeft(stored)) diagnostics.push(error("skill-invalid", stored.left.message))
        else store.add(stored.right, names.has(skill.name) ? `${skill.name}#${index}` : skill.name)
        if (typeof skill?.name === "string") names.add(skill.name)
      })
      const discovers = options.discovery !== false
      return {
        ...store.members,
        name: options.name ?? "memory",
        rank: options.rank,
        names: discovers ? undefined : (options.names ?? [...names]),
        discover: discovers ? () => Effect.succeed({ candidates: store.candidates(), diagnostics }) : undefined,
        listResources: options.resourceListing === false ? undefined : store.members.listResources,
        text: options.text === false ? undefined : store.members.text
      }
    })
  )
