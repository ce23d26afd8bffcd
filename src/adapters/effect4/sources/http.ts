/**
 * `effect-skills-v4/http`: skills on a static site.
 *
 * @example
 * ```ts
 * SkillService.layer({ providers: [layerFetch({ url: "https://skills.example.com" })] })
 * ```
 * @module
 */
import type * as Layer from "effect-4/Layer"
import * as Core from "../../../sources/http/HttpProvider.js"
import type { HttpOptions as Options } from "../data.js"
import type { InvalidOptions } from "../errors.js"
import { optionsToCore } from "../options.js"
import { layerFromCore, type SkillProvider } from "../Provider.js"

export type { Options }

/** Skills on a static site, read with `fetch`. */
export const layerFetch = (options: Options): Layer.Layer<SkillProvider, InvalidOptions> =>
  layerFromCore(Core.layerFetch(optionsToCore(options)))
