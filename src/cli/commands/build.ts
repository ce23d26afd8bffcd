import * as Command from "@effect/cli/Command"
import * as Options from "@effect/cli/Options"
import * as Effect from "effect/Effect"
import { build as buildSite } from "../../authoring/build/build.js"
import { SkillService } from "../../service/SkillService.js"
import { conclude, UsageError } from "../exit.js"
import { counted, formatPlace, writeDiagnostics, writeErr, writeOut } from "../output.js"
import { withProgress } from "../progress.js"
import { sourceOptions, withSkills } from "../sourceOptions.js"

const out = Options.text("out").pipe(
  Options.withPseudoName("DIR"),
  Options.withDescription("The root of the site. Only DIR/.well-known/agent-skills is written.")
)

const publish = Effect.fnUntraced(
  function* (folder: string) {
    if (folder === "") return yield* new UsageError({ message: "--out needs a folder." })
    const skills = yield* SkillService
    const site = yield* withProgress("Packing skills", (onProgress) => buildSite(skills, { out: folder, onProgress }))
    yield* writeDiagnostics(site.diagnostics)
    yield* writeOut(`Built ${counted(site.skills.length, "skill")}: ${formatPlace({ path: site.index })}\n`)
  },
  Effect.catchTag("BuildRefused", ({ diagnostics }) =>
    conclude(false, Effect.zipRight(writeDiagnostics(diagnostics), writeErr("Nothing was built.\n")))
  )
)

export const build = Command.make("build", { out, sources: sourceOptions }, ({ out, sources }) =>
  withSkills(sources, publish(out))
).pipe(Command.withDescription("Write the skills as a static site, for any web server to host."))
