/**
 * `add`: skills from a repository, a site or a folder, installed and recorded in the lock.
 * @module
 */
import type * as Effect from "effect/Effect"
import { add } from "../../authoring/team/add.js"
import * as Command from "../Command.js"
import { UsageError } from "../exit.js"
import { installAndReport, installOptions } from "../lock.js"
import { oneLine, writeErr } from "../output.js"
import * as Parameter from "../Parameter.js"

const onAddress = (text: string): Effect.Effect<void> => writeErr(`${oneLine(text)}\n`)

export const command = Command.make(
  "Install skills from git, a site or a folder, and record them in skills-lock.json.",
  {
    source: Parameter.argument("SOURCE"),
    names: Parameter.rest("NAME", 0),
    all: Parameter.flag("all", "Add every skill of the source."),
    out: Parameter.path("out", "DIR", "The folder of skills to write into; .agents/skills by default."),
    ...installOptions
  },
  ({ source, names, all, out, ...flags }) =>
    all && names.length > 0
      ? new UsageError({ message: "Give names or --all, not both." })
      : installAndReport(flags, (options) => add({ ...options, source, names: all ? "all" : names, out, onAddress }))
)
