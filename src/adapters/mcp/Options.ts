/**
 * What a server is told on any transport, and the times that it allows for stopping.
 * @module
 */
import { agentRules, type ToolOptions } from "../../agent/Access.js"
import type { CatalogOptions } from "../../agent/catalog.js"
import { checkKnownOptions, inRange, keysOnly } from "../../internal/options.js"

/** What is served, on any transport. A filter binds every route, and `budget` bounds the server's instructions. */
export interface ServerOptions extends ToolOptions, CatalogOptions {
  /** How the server introduces itself. */
  readonly info?: { readonly name: string; readonly version: string } | undefined
  /** Bytes in one message from a client. 4 MiB by default. */
  readonly maxRequestBytes?: number | undefined
}

const rules = {
  ...agentRules,
  maxRequestBytes: inRange([(value) => Number.isSafeInteger(value) && Number(value) > 0, "a whole number from 1"]),
  ...keysOnly("info", "allowedHosts", "authenticate", "port", "host")
}

/** Throws for a wrong option at start-up, and not at the first request. */
export const checkServerOptions = (options: ServerOptions): void => checkKnownOptions("The MCP server", options, rules)

export const requestLimitOf = ({ maxRequestBytes = 4 * 1024 * 1024 }: ServerOptions): number => maxRequestBytes

/** How long calls that have begun may go on once the server is told to stop. */
export const GRACE_MILLIS = 5000

/** Time for the last answers to reach clients that are reading them. */
export const FLUSH_MILLIS = 500
