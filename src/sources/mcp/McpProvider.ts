import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import { providerLayer, type SkillProvider } from "../../provider/Provider.js"
import type { InvalidOptions } from "../../skill/SkillError.js"
import { makeMembers } from "./members.js"
import type { Options } from "./options.js"
import { settingsOf } from "./settings.js"

export type { Options }

/** The skills of an MCP server. It connects on first use, and its scope owns the connection or the child process. */
export const layer = (options: Options): Layer.Layer<SkillProvider, InvalidOptions> =>
  providerLayer(Effect.flatMap(settingsOf(options), makeMembers))
