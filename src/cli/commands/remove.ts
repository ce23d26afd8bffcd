/**
 * `remove`: a skill's folder and its entry, gone.
 * @module
 */
import * as Effect from "effect/Effect"
import { remove } from "../../authoring/team/remove.js"
import * as Command from "../Command.js"
import { lockOptions, outcomeLine, report, withLock } from "../lock.js"
import * as Parameter from "../Parameter.js"

export const command = Command.make(
  "Remove skills, and their entries in the lock.",
  { names: Parameter.rest("NAME", 1), ...lockOptions },
  ({ names, ...flags }) =>
    Effect.flatMap(
      withLock("Removing skills", flags, (options) => remove({ ...options, names })),
      (removed) =>
        report(removed, flags.json ? "json" : removed.skills.map(({ folder }) => outcomeLine("removed", folder)))
    )
)
