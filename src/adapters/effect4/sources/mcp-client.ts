/**
 * `effect-skills-v4/mcp-client`: the skills of an MCP server.
 *
 * @example
 * ```ts
 * SkillService.layer({ providers: [layer({ name: "team", url: "https://example.com/mcp" })] })
 * ```
 * @module
 */
import type * as Layer from "effect-4/Layer"
import * as Core from "../../../sources/mcp/McpProvider.js"
import type { McpOptions as Options } from "../data.js"
import type { InvalidOptions } from "../errors.js"
import { optionsToCore } from "../options.js"
import { layerFromCore, type SkillProvider } from "../Provider.js"

export type { Options }

/** The skills of an MCP server, at a URL or behind a command. */
export const layer = (options: Options): Layer.Layer<SkillProvider, InvalidOptions> =>
  layerFromCore(Core.layer(optionsToCore(options)))
