import type { ToolOptions } from "../../agent/Access.js"
import type { CatalogOptions } from "../../agent/catalog.js"

/** What is served, on any transport. A filter binds every route, and `budget` bounds the server's instructions. */
export interface ServerOptions extends ToolOptions, CatalogOptions {
  /** How the server introduces itself. */
  readonly info?: { readonly name: string; readonly version: string } | undefined
  /** Bytes in one message from a client. 4 MiB by default. */
  readonly maxRequestBytes?: number | undefined
}

export const requestLimitOf = ({ maxRequestBytes = 4 * 1024 * 1024 }: ServerOptions): number => {
  if (Number.isSafeInteger(maxRequestBytes) && maxRequestBytes > 0) return maxRequestBytes
  throw new RangeError(`maxRequestBytes must be a whole number from 1, and not ${maxRequestBytes}.`)
}

/** How long calls that have begun may go on once the server is told to stop. */
export const GRACE_MILLIS = 5000

/** Time for the last answers to reach clients that are reading them. */
export const FLUSH_MILLIS = 500
