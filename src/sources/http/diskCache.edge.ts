/**
 * `diskCache.ts` without Node. There is no disk, and a cache that cannot be used is an empty one.
 * @module
 */
import * as Effect from "effect/Effect"
import type * as OnNode from "./diskCache.js"

const nothing = (): Effect.Effect<undefined> => Effect.succeed(undefined)

export const makeDiskCache: typeof OnNode.makeDiskCache = () =>
  Effect.as(Effect.logWarning('The "cache" option has no effect in a bundle for the edge, which has no disk.'), {
    read: nothing,
    write: nothing,
    readRecord: nothing,
    writeRecord: nothing,
    removeRecord: nothing
  })
