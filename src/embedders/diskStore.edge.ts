/**
 * `diskStore.ts` without Node. There is no disk, so vectors last as long as the process.
 * @module
 */
import * as Effect from "effect/Effect"
import type * as OnNode from "./diskStore.js"

export const makeDiskStore: typeof OnNode.makeDiskStore = () => Effect.succeed(undefined)
