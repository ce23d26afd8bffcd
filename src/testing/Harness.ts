import type * as Duration from "effect/Duration"
import type * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import type { SkillProvider } from "../provider/Provider.js"
import type { FixtureSkill } from "./fixtures.js"

type ProviderLayer = Layer.Layer<SkillProvider, unknown>

/** A provider over a source that has been filled with the fixtures. */
export interface Deployment {
  readonly layer: ProviderLayer
  /** Makes the source hold exactly these skills. A provider with a `ChangeFeed` needs it. */
  readonly replace?: ((skills: ReadonlyArray<FixtureSkill>) => Effect.Effect<unknown, unknown, Scope.Scope>) | undefined
}

/** Puts skills into a fresh source, and gives a provider for it. A provider without discovery pins their names. */
export type Deploy = (
  skills: ReadonlyArray<FixtureSkill>
) => ProviderLayer | Effect.Effect<ProviderLayer | Deployment, unknown, Scope.Scope>

/** What the suite may not expect of a source. */
export interface ConformanceOptions {
  /** Whether the source can hold a file at this path. It can hold all by default. */
  readonly canHold?: ((path: string) => boolean) | undefined
  /** The source stores fields and not files, so its `SKILL.md` need only read back as the same skill. */
  readonly rendersSkillFile?: boolean | undefined
  /** How long a change or a release may take. 20 seconds by default. */
  readonly patience?: Duration.DurationInput | undefined
}
