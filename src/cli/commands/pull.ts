import * as Args from "@effect/cli/Args"
import * as Command from "@effect/cli/Command"
import * as Options from "@effect/cli/Options"
import * as Effect from "effect/Effect"
import { type PullOptions, pull as pullSkills } from "../../authoring/pull/pull.js"
import { SkillService } from "../../service/SkillService.js"
import { Findings, UsageError } from "../exit.js"
import { formatPlace, joinLines, writeDiagnostics, writeErr, writeOut } from "../output.js"
import { withProgress } from "../progress.js"
import { sourceOptions, withSkills } from "../sourceOptions.js"

const out = Options.text("out").pipe(
  Options.withPseudoName("DIR"),
  Options.withDescription("The folder of skills to write into, such as .agents/skills.")
)
const all = Options.boolean("all").pipe(Options.withDescription("Pull every skill that a folder can hold."))
const force = Options.boolean("force").pipe(Options.withDescription("Replace a folder that differs."))

const pullAndReport = Effect.fnUntraced(function* (options: PullOptions) {
  const service = yield* SkillService
  const { skills, diagnostics } = yield* withProgress("Pulling skills", (onProgress) =>
    pullSkills(service, { ...options, onProgress })
  )
  yield* writeOut(
    joinLines(skills.map(({ outcome, folder }) => `${outcome.padEnd(9)} ${formatPlace({ path: folder })}`))
  )
  yield* writeDiagnostics(diagnostics)
  if (skills.length === 0) return yield* Effect.zipRight(writeErr("There is no skill to pull.\n"), new Findings())
})

export const pull = Command.make(
  "pull",
  { names: Args.repeated(Args.text({ name: "NAME" })), out, all, force, sources: sourceOptions },
  ({ names, out, all, force, sources }) =>
    all === names.length > 0
      ? new UsageError({ message: all ? "Give names or --all, not both." : "Name the skills to pull, or give --all." })
      : withSkills(sources, pullAndReport({ names: all ? "all" : names, out, force }))
).pipe(Command.withDescription("Write skills from any source as folders."))
