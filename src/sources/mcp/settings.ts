import * as Effect from "effect/Effect"
import type { Limits } from "../../skill/Limits.js"
import type { InvalidOptions } from "../../skill/SkillError.js"
import { decodeOptions } from "../../system/decodeOptions.js"
import { withDefaultLimits } from "../../system/options.js"
import { Options } from "./options.js"

/** The options, checked and with their defaults. */
export interface Settings extends Omit<typeof Options.Type, "poll" | "timeout" | "limits"> {
  readonly name: string
  readonly pollMillis: number | undefined
  readonly timeoutMillis: number
  readonly limits: Limits
}

export const settingsOf = (options: Options): Effect.Effect<Settings, InvalidOptions> =>
  Effect.map(
    decodeOptions("an MCP server", Options, options),
    ({ name = "mcp", poll = 60_000, timeout = 30_000, limits, ...rest }) => ({
      ...rest,
      name,
      pollMillis: poll === false ? undefined : poll,
      timeoutMillis: timeout,
      limits: withDefaultLimits(limits)
    })
  )
