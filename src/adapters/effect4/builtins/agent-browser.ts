/**
 * `effect-skills-v4/builtins/agent-browser`: web pages as Markdown.
 *
 * @example
 * ```ts
 * SkillService.layer({ providers: [layer()] })
 * ```
 * @module
 */
import type * as Layer from "effect-4/Layer"
import * as Core from "../../../builtins/agent-browser/index.js"
import type { BrowserOptions as Options } from "../data.js"
import type { InvalidOptions } from "../errors.js"
import { optionsToCore } from "../options.js"
import { layerFromCore, type SkillProvider } from "../Provider.js"

export type { Options }

/** A provider of the `agent-browser` skill. */
export const layer = (options?: Options): Layer.Layer<SkillProvider, InvalidOptions> =>
  layerFromCore(Core.layer(optionsToCore(options)))
