/**
 * `effect-skills-v4/http`: skills on a static site.
 * @module
 */
import type * as Layer from "effect-4/Layer"
import * as Core from "../../../sources/http/HttpProvider.js"
import type { HttpOptions as Options } from "../data.js"
import type { InvalidOptions } from "../errors.js"
import { optionsToCore } from "../options.js"
import { layerFromCore, type SkillProvider } from "../Provider.js"

export type { Options }

/**
 * Skills on a static site, read with `fetch`.
 *
 * @example
 * ```ts
 * import { SkillService } from "effect-skills-v4"
 * import * as HttpProvider from "effect-skills-v4/http"
 *
 * const provider = HttpProvider.layerFetch({ url: "https://skills.example.com" })
 * const SkillsLive = SkillService.layer({ providers: [provider] })
 * ```
 */
export const layerFetch = (options: Options): Layer.Layer<SkillProvider, InvalidOptions> =>
  layerFromCore(Core.layerFetch(optionsToCore(options)))
