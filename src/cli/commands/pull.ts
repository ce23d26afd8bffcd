/**
 * `pull`: skills from any source, written as folders.
 * @module
 */
import * as Effect from "effect/Effect"
import { type PullOptions, pull as pullSkills } from "../../authoring/pull/pull.js"
import { SkillService } from "../../service/SkillService.js"
import * as Command from "../Command.js"
import { formatPosition, writeExportDiagnostics } from "../diagnostics.js"
import { Findings, UsageError } from "../exit.js"
import { joinLines, writeErr, writeOut } from "../output.js"
import * as Parameter from "../Parameter.js"
import { withProgress } from "../progress.js"
import { sourceOptions, withSkills } from "../sources.js"

const pullAndReport = Effect.fnUntraced(function* (options: PullOptions) {
  const service = yield* SkillService
  const { skills, diagnostics } = yield* withProgress("Pulling skills", (onProgress) =>
    pullSkills(service, { ...options, onProgress })
  )
  yield* writeOut(
    joinLines(skills.map(({ outcome, folder }) => `${outcome.padEnd(9)} ${formatPosition({ path: folder })}`))
  )
  yield* writeExportDiagnostics(diagnostics)
  if (skills.length === 0) return yield* Effect.zipRight(writeErr("There is no skill to pull.\n"), new Findings())
})

export const command = Command.make(
  "Write skills from any source as folders.",
  {
    names: Parameter.rest("NAME", 0),
    out: Parameter.required(
      Parameter.path("out", "DIR", "The folder of skills to write into, such as .agents/skills.")
    ),
    all: Parameter.flag("all", "Pull every skill that a folder can hold."),
    force: Parameter.flag("force", "Replace a folder that differs."),
    ...sourceOptions
  },
  ({ names, out, all, force, ...sources }) =>
    all === names.length > 0
      ? new UsageError({ message: all ? "Give names or --all, not both." : "Name the skills to pull, or give --all." })
      : withSkills(sources, pullAndReport({ names: all ? "all" : names, out, force }))
)
