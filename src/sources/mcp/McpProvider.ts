import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import type { SkillProvider } from "../../provider/Provider.js"
import { providerLayer } from "../../provider/providerLayer.js"
import { makeMembers } from "./members.js"
import { Options } from "./options.js"
import { InvalidMcpOptions, settingsOf } from "./settings.js"

export { InvalidMcpOptions, Options }

/** The skills of an MCP server. It connects on first use, and its scope owns the connection or the child process. */
export const layer = (options: Options): Layer.Layer<SkillProvider, InvalidMcpOptions> =>
  providerLayer(Effect.flatMap(settingsOf(options), makeMembers))
