/**
 * `build`: the skills as a static site.
 * @module
 */
import * as Effect from "effect/Effect"
import { build as buildSite } from "../../authoring/build/build.js"
import { counted } from "../../internal/text.js"
import { SkillService } from "../../service/SkillService.js"
import * as Command from "../Command.js"
import { formatPosition, writeDiagnostics, writeExportDiagnostics } from "../diagnostics.js"
import { conclude } from "../exit.js"
import { writeErr, writeOut } from "../output.js"
import * as Parameter from "../Parameter.js"
import { withProgress } from "../progress.js"
import { sourceOptions, withSkills } from "../sources.js"

const buildAndReport = Effect.fnUntraced(
  function* (folder: string) {
    const skills = yield* SkillService
    const site = yield* withProgress("Packing skills", (onProgress) => buildSite(skills, { out: folder, onProgress }))
    yield* writeExportDiagnostics(site.diagnostics)
    yield* writeOut(`Built ${counted(site.skills.length, "skill")}: ${formatPosition({ path: site.index })}\n`)
  },
  Effect.catchTag("BuildRefused", ({ diagnostics }) =>
    conclude(false, Effect.zipRight(writeDiagnostics(diagnostics), writeErr("Nothing was built.\n")))
  )
)

export const command = Command.make(
  "Write the skills as a static site, for any web server to host.",
  {
    out: Parameter.required(
      Parameter.path("out", "DIR", "The root of the site. Only DIR/.well-known/agent-skills is written.")
    ),
    ...sourceOptions
  },
  ({ out, ...sources }) => withSkills(sources, buildAndReport(out))
)
