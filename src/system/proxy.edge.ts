/**
 * `proxy.ts` without Node, where the platform routes every request itself.
 * @module
 */
import * as Effect from "effect/Effect"
import type * as OnNode from "./proxy.js"

export const proxiedFetch: typeof OnNode.proxiedFetch = Effect.succeed((input, init) => fetch(input, init))
