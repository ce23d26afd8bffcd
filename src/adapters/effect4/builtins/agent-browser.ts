/**
 * `effect-skills-v4/builtins/agent-browser`: web pages as Markdown.
 * @module
 */
import type * as Layer from "effect-4/Layer"
import * as Core from "../../../builtins/agent-browser/index.js"
import type { BrowserOptions as Options } from "../data.js"
import type { InvalidOptions } from "../errors.js"
import { optionsToCore } from "../options.js"
import { layerFromCore, type SkillProvider } from "../Provider.js"

export type { Options }

/**
 * A provider of the `agent-browser` skill.
 *
 * @example
 * ```ts
 * import { SkillService } from "effect-skills-v4"
 * import * as Browser from "effect-skills-v4/builtins/agent-browser"
 *
 * const provider = Browser.layer({ allow: ["localhost:3000"] })
 * const SkillsLive = SkillService.layer({ providers: [provider] })
 * ```
 */
export const layer = (options?: Options): Layer.Layer<SkillProvider, InvalidOptions> =>
  layerFromCore(Core.layer(optionsToCore(options)))
