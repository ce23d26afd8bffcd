/**
 * `evaluate.ts` without Node, so that `effect-skills/effect-ai` still bundles there.
 * @module
 */
import * as Effect from "effect/Effect"
import type * as OnNode from "./evaluate.js"

export const evaluateWith: typeof OnNode.evaluateWith = () =>
  Effect.dieMessage("An evaluation reads skills from a disk, so it needs Node.")
