/**
 * `effect-skills-v4/git`: skills in a git repository.
 *
 * @example
 * ```ts
 * SkillService.layer({ providers: [layerNode({ git: "https://example.com/skills.git", ref: "main" })] })
 * ```
 * @module
 */
import type * as Layer from "effect-4/Layer"
import * as Core from "../../../sources/git/GitProvider.js"
import type { GitOptions as Options } from "../data.js"
import type { InvalidOptions } from "../errors.js"
import { optionsToCore } from "../options.js"
import { layerFromCore, type SkillProvider } from "../Provider.js"

export type { Options }

/** Skills in a git repository, fetched with the `git` program. */
export const layerNode = (options: Options): Layer.Layer<SkillProvider, InvalidOptions> =>
  layerFromCore(Core.layerNode(optionsToCore(options)))
