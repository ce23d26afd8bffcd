/**
 * The `weather` skill: current conditions and daily forecasts from Open-Meteo.
 * @module
 */
import "../../peers/effect-skills-needs-effect@3-or-use-effect-skills-v4.js"
import type * as Layer from "effect/Layer"
import * as MemoryProvider from "../../provider/MemoryProvider.js"
import { Rank, type SkillProvider } from "../../provider/Provider.js"
import type { InvalidOptions } from "../../skill/SkillError.js"
import { defineSkill, type ToolSkill } from "../../skill/Tool.js"
import { decodeOptionsSync, layerWithOptions } from "../../system/options.js"
import { Options, openMeteo } from "./openMeteo.js"
import { currentTool, forecastTool } from "./tools.js"

export { WeatherError } from "./openMeteo.js"
export type { Options }

const NAME = "weather"

const body = `# Weather

Use \`get_current\` for the weather now, and \`get_forecast\` for today and up to 15 days after it. There is no past or hourly
weather, and there are no official warnings.

- Give \`place\`, or \`latitude\` and \`longitude\`. Write a region or country in full after a comma: "Portland, Maine", not "Portland ME".
- Check \`place\` in the result, and name it in your answer. \`otherMatches\` lists what else the name could mean. If one of them
  fits better, call again with its coordinates. If you cannot tell, ask.
- Choose the \`units\` that the user would expect. Times and dates are local to the place.
- \`null\` means that there is no data. It does not mean zero.
- A forecast beyond a week shows only a trend; say so.
- Credit Open-Meteo in your answer, as \`attribution\` does. Its licence requires that.
`

type Skill = ToolSkill<"standard", ReturnType<typeof currentTool | typeof forecastTool>>

const make = (given: typeof Options.Type): Skill => {
  const ask = openMeteo(given)
  return defineSkill({
    name: NAME,
    description:
      "Get the current weather or a daily forecast of up to 16 days for a town, postal code or coordinates. Use for questions about temperature, rain, snow or wind.",
    body,
    category: "standard",
    tools: [currentTool(ask), forecastTool(ask)]
  })
}

/** The `weather` skill, to register or wrap. Throws `InvalidOptions`. */
export const skill = (options: Options = {}): Skill => make(decodeOptionsSync(NAME, Options, options))

/**
 * A provider of the `weather` skill.
 *
 * @example
 * ```ts
 * import { SkillService } from "effect-skills"
 * import * as Weather from "effect-skills/builtins/weather"
 *
 * const provider = Weather.layer()
 * const SkillsLive = SkillService.layer({ providers: [provider] })
 * ```
 */
export const layer = (options: Options = {}): Layer.Layer<SkillProvider, InvalidOptions> =>
  layerWithOptions(NAME, Options, options, (given) =>
    MemoryProvider.layer([make(given)], { name: NAME, rank: Rank.builtIn })
  )
