/**
 * The `Sandbox` that isolates nothing, for a host that is inside one already.
 * @module
 */

import { delimiter, dirname } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Record from "effect/Record"
import * as Redacted from "effect/Redacted"
import type { InvalidOptions } from "../../skill/SkillError.js"
import { decodeOptions } from "../../system/options.js"
import { EXEC, runProcess } from "./runProcess.js"
import { NAME, Options, Sandbox } from "./Sandbox.js"
import { workFolders } from "./workFolders.js"

/** The options of the unsafe host. There is nothing to open or close without a sandbox. */
export type UnsafeOptions = Omit<Options, "mounts" | "network">

const make = Effect.fnUntraced(function* (given: UnsafeOptions) {
  const options = yield* decodeOptions(NAME, Options.omit("mounts", "network"), given)
  const workFolder = yield* workFolders(options.workspace)
  const PATH = [process.env.PATH ?? "/usr/bin:/bin", dirname(process.execPath)].join(delimiter)
  return Sandbox.of({
    skillPath: (folder) => folder,
    run: Effect.fnUntraced(function* ({ argv, stdin }, origin) {
      const cwd = yield* workFolder(origin)
      const env = { PATH, HOME: cwd, ...Record.map(options.env ?? {}, Redacted.value) }
      return yield* runProcess({ program: "/bin/sh", args: [...EXEC, ...argv], cwd, env, stdin }, options)
    })
  })
})

/** Runs commands with no sandbox: they have this user's files and the network. For use inside a container or a VM. */
export const layerUnsafeHost = (options: UnsafeOptions = {}): Layer.Layer<Sandbox, InvalidOptions> =>
  Layer.scoped(Sandbox, make(options))
