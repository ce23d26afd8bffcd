import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { inheritanceOf, makeSkills, type ServiceOptions } from "./makeSkills.js"
import type { ErrorOf, ProviderEntry, RequirementsOf } from "./ProviderEntry.js"
import type { Skills } from "./Skills.js"

type AnyEntry = ProviderEntry<unknown, unknown>

// TypeScript cannot infer one `E` and `R` from a list of unlike Layers, so their unions are computed from `P`.
const typed = <P, R = never>(
  layer: Layer.Layer<SkillService, unknown, unknown>
): Layer.Layer<SkillService, ErrorOf<P>, RequirementsOf<P> | R> =>
  layer as Layer.Layer<SkillService, ErrorOf<P>, RequirementsOf<P> | R>

/** Finds skills in many providers, merges them by rank, and loads them on demand. */
export class SkillService extends Context.Tag("effect-skills/SkillService")<SkillService, Skills>() {
  /** A service over these providers. Its errors and requirements are the union of theirs. */
  static layer<P extends AnyEntry = never>(
    options: ServiceOptions<P> = {}
  ): Layer.Layer<SkillService, ErrorOf<P>, RequirementsOf<P>> {
    return typed<P>(Layer.scoped(SkillService, makeSkills<unknown, unknown>(options)))
  }

  /** Lays providers over the service in context, for one agent or tenant. Nothing of it shows in the parent or a sibling. */
  static layerChild<P extends AnyEntry = never>(
    options: ServiceOptions<P> = {}
  ): Layer.Layer<SkillService, ErrorOf<P>, RequirementsOf<P> | SkillService> {
    const child = SkillService.pipe(
      Effect.flatMap(inheritanceOf),
      Effect.flatMap((parent) => makeSkills<unknown, unknown>(options, parent))
    )
    return typed<P, SkillService>(Layer.scoped(SkillService, child))
  }
}
