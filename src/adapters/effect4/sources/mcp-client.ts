/**
 * `effect-skills-v4/mcp-client`: the skills of an MCP server.
 * @module
 */
import type * as Layer from "effect-4/Layer"
import * as Core from "../../../sources/mcp/McpProvider.js"
import type { McpOptions as Options } from "../data.js"
import type { InvalidOptions } from "../errors.js"
import { optionsToCore } from "../options.js"
import { layerFromCore, type SkillProvider } from "../Provider.js"

export type { Options }

/**
 * The skills of an MCP server, at a URL or behind a command.
 *
 * @example
 * ```ts
 * import { SkillService } from "effect-skills-v4"
 * import * as McpProvider from "effect-skills-v4/mcp-client"
 *
 * const provider = McpProvider.layer({ name: "team", url: "https://skills.example.com/mcp" })
 * const SkillsLive = SkillService.layer({ providers: [provider] })
 * ```
 */
export const layer = (options: Options): Layer.Layer<SkillProvider, InvalidOptions> =>
  layerFromCore(Core.layer(optionsToCore(options)))
