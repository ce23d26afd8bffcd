/**
 * A provider of skills made in code, for an application's own skills and for tests.
 * @module
 */
import type * as Layer from "effect-4/Layer"
import * as Core from "../../provider/MemoryProvider.js"
import type { MemoryOptions as Options } from "./data.js"
import { layerFromCore, type SkillProvider } from "./Provider.js"
import { type AnyTool, type MemorySkill, skillToCore, type ToolRequirements } from "./Tool.js"

export type { Options }

/**
 * A provider of skills made in code. An invalid one costs only itself, and leaves a diagnostic.
 * The Layer requires what the skills' tools require.
 */
export const layer = <S extends MemorySkill<AnyTool> = never>(
  skills: ReadonlyArray<S>,
  options?: Options
): Layer.Layer<SkillProvider, never, ToolRequirements<S>> => layerFromCore(Core.layer(skills.map(skillToCore), options))
