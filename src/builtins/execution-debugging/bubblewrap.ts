import { existsSync } from "node:fs"
import { basename, delimiter, isAbsolute, join } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Record from "effect/Record"
import * as Redacted from "effect/Redacted"
import type { InvalidOptions } from "../../skill/SkillError.js"
import { decodeOptions } from "../../system/options.js"
import { SandboxUnavailable } from "./errors.js"
import { mountArguments, NODE_FOLDER, WORK } from "./mounts.js"
import { Options } from "./options.js"
import { EXEC, runProcess } from "./runProcess.js"
import { NAME, Sandbox } from "./Sandbox.js"
import { workFolders } from "./workFolders.js"

const NOT_INSTALLED =
  'bubblewrap is not installed. It needs Linux: "apt-get install bubblewrap" or "dnf install bubblewrap"'

const findBubblewrap = (): string | undefined =>
  (process.env.PATH ?? "/usr/bin")
    .split(delimiter)
    .filter(isAbsolute)
    .map((folder) => join(folder, "bwrap"))
    .find(existsSync)

const skillPath = (folder: string): string => `/skills/${basename(folder)}`

const make = Effect.fnUntraced(function* (given: Options) {
  const options = yield* decodeOptions(NAME, Options, given)
  const workFolder = yield* workFolders(options.workspace)
  // Started by root, a command would keep the capabilities to remount its files writable.
  const isolation = ["--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--hostname", "sandbox"]
  const fixed = [...isolation, ...(options.network ? ["--share-net"] : []), ...(yield* mountArguments(options))]
  const PATH = `${NODE_FOLDER}:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin`
  // Given to bubblewrap itself, whose own environment a command can read, and not as arguments, which anyone can.
  const env = { PATH, HOME: "/tmp", LANG: "C.UTF-8", ...Record.map(options.env ?? {}, Redacted.value) }

  return Sandbox.of({
    skillPath,
    run: Effect.fnUntraced(function* ({ argv, stdin, skillFolder }, origin) {
      const program = findBubblewrap()
      if (program === undefined) return yield* new SandboxUnavailable({ reason: NOT_INSTALLED })
      const args = [
        ...fixed,
        ...["--bind", yield* workFolder(origin), WORK, "--chdir", WORK],
        ...(skillFolder === undefined ? [] : ["--ro-bind", skillFolder, skillPath(skillFolder)]),
        ...["--remount-ro", "/", "--json-status-fd", "3", "--", "/bin/sh", ...EXEC, ...argv]
      ]
      let status = ""
      const onStatus = (text: string): void => {
        status += text
      }
      const outcome = yield* runProcess({ program, args, cwd: "/", env, stdin, onStatus }, options)
      // bubblewrap reports an exit code only for a command that it started.
      if (outcome.exitCode !== 1 || status.includes('"exit-code"')) return outcome
      return yield* new SandboxUnavailable({ reason: `the sandbox did not start (${outcome.stderr.trim()})` })
    })
  })
})

/** Runs commands under bubblewrap. Without it every call is refused, with a message on how to install it. */
export const layerBubblewrap = (options: Options = {}): Layer.Layer<Sandbox, InvalidOptions> =>
  Layer.scoped(Sandbox, make(options))
