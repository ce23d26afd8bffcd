/**
 * `effect-skills-v4/builtins/weather`: the weather and forecasts, from Open-Meteo.
 * @module
 */
import type * as Layer from "effect-4/Layer"
import * as Core from "../../../builtins/weather/index.js"
import type { WeatherOptions as Options } from "../data.js"
import type { InvalidOptions } from "../errors.js"
import { optionsToCore } from "../options.js"
import { layerFromCore, type SkillProvider } from "../Provider.js"

export type { Options }

/**
 * A provider of the `weather` skill.
 *
 * @example
 * ```ts
 * import { SkillService } from "effect-skills-v4"
 * import * as Weather from "effect-skills-v4/builtins/weather"
 *
 * const provider = Weather.layer()
 * const SkillsLive = SkillService.layer({ providers: [provider] })
 * ```
 */
export const layer = (options?: Options): Layer.Layer<SkillProvider, InvalidOptions> =>
  layerFromCore(Core.layer(optionsToCore(options)))
