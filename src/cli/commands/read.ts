/**
 * `read`: one file of a skill.
 * @module
 */
import * as Effect from "effect/Effect"
import { SkillService } from "../../service/SkillService.js"
import { decodeText, toAsciiCompatible } from "../../skill/file/decodeText.js"
import { plainPath } from "../../skill/paths.js"
import { describeStandIn, standInOf } from "../../skill/standIns.js"
import * as Command from "../Command.js"
import { writeDiagnostics } from "../diagnostics.js"
import { UsageError } from "../exit.js"
import { printable, writeOut } from "../output.js"
import * as Parameter from "../Parameter.js"
import { sourceOptions, withSkills } from "../sources.js"

const printFile = Effect.fnUntraced(function* (name: string, path: string) {
  const skills = yield* SkillService
  const meant = plainPath(path, name)
  const bytes = yield* Effect.catchTag(skills.readResource(name, path), "ResourceNotFound", (failure) =>
    meant === path ? failure : skills.readResource(name, meant)
  )
  const standIn = standInOf(bytes)
  if (standIn) yield* writeDiagnostics([describeStandIn(standIn, { path: meant })])
  if (!process.stdout.isTTY) return yield* writeOut(bytes)
  const readable = toAsciiCompatible(bytes)
  if (readable.includes(0)) return yield* new UsageError({ message: `"${path}" is not text. Redirect it to a file.` })
  yield* writeOut(printable(decodeText(readable).text))
})

export const command = Command.make(
  "Print one file of a skill: byte for byte, except to a terminal.",
  { name: Parameter.argument("NAME"), path: Parameter.argument("PATH"), ...sourceOptions },
  ({ name, path, ...sources }) => withSkills(sources, printFile(name, path))
)
