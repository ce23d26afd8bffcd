/**
 * `effect-skills-v4/git`: skills in a git repository.
 * @module
 */
import type * as Layer from "effect-4/Layer"
import * as Core from "../../../sources/git/GitProvider.js"
import type { GitOptions as Options } from "../data.js"
import type { InvalidOptions } from "../errors.js"
import { optionsToCore } from "../options.js"
import { layerFromCore, type SkillProvider } from "../Provider.js"

export type { Options }

/**
 * Skills in a git repository, fetched with the `git` program.
 *
 * @example
 * ```ts
 * import { SkillService } from "effect-skills-v4"
 * import * as GitProvider from "effect-skills-v4/git"
 *
 * const provider = GitProvider.layerNode({ git: "https://git.example.com/team/skills.git", ref: "stable" })
 * const SkillsLive = SkillService.layer({ providers: [provider] })
 * ```
 */
export const layerNode = (options: Options): Layer.Layer<SkillProvider, InvalidOptions> =>
  layerFromCore(Core.layerNode(optionsToCore(options)))
