/**
 * `effect-skills/mcp`: a service's skills, served to any MCP client over stdio or HTTP.
 * @module
 */

import "../../peers/effect-skills-needs-effect@3-and-mcp-server@2.6.js"

export { type Authenticate, bearerToken, type Principal } from "./callers.js"
export { createFetchHandler, type FetchHandler, type HandlerOptions, makeFetchHandler } from "./fetchHandler.js"
export { type HttpOptions, layerHttp } from "./http.js"
export type { ServerOptions } from "./Options.js"
export { RunningServer, ServerNotStarted } from "./RunningServer.js"
export { layerStdio } from "./stdio.js"
