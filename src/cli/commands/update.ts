/**
 * `update`: the locked skills as their sources have them now, after their diff.
 * @module
 */
import { update } from "../../authoring/team/update.js"
import * as Command from "../Command.js"
import { installAndReport, installOptions } from "../lock.js"
import * as Parameter from "../Parameter.js"

export const command = Command.make(
  "Show what has changed at the locked skills' sources, and take it.",
  { names: Parameter.rest("NAME", 0), ...installOptions },
  ({ names, ...flags }) =>
    installAndReport(flags, (options) => update({ ...options, names: names.length > 0 ? names : undefined }))
)
