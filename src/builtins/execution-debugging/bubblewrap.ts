/**
 * The `Sandbox` on bubblewrap: which files a command sees, and how it is isolated.
 * @module
 */

import { existsSync } from "node:fs"
import { basename, delimiter, isAbsolute, join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Record from "effect/Record"
import * as Redacted from "effect/Redacted"
import { InvalidOptions } from "../../skill/SkillError.js"
import { decodeOptions } from "../../system/options.js"
import { isWithin } from "../../system/paths.js"
import { EXEC, runProcess } from "./runProcess.js"
import { NAME, Options, Sandbox, SandboxUnavailable, type Settings } from "./Sandbox.js"
import { type Folder, realPathOf, workFolders } from "./workFolders.js"

const WORK = "/work"
const SKILLS = "/skills"
/** Last in `PATH`, so that a program which the system has comes first. */
const ALIASES = "/run/aliases"
/** This Node may be installed under a home folder, which the sandbox does not see. */
const NODE_FOLDER = "/run/node/bin"

/** A Node that is built as a shared library, as conda's is, looks for its libraries in `../lib`. */
const nodeLibraries = (): Array<string> => {
  const folder = resolve(process.execPath, "../../lib")
  const isShared = existsSync(join(folder, `libnode.so.${process.versions.modules}`))
  return isShared ? ["--ro-bind", folder, join(NODE_FOLDER, "../lib")] : []
}

// Of /etc, only what programs need in order to start. The rest holds the host's secrets.
const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"]
const SETTINGS = ["alternatives", "ld.so.cache", "localtime", "fonts", "ssl/openssl.cnf"]
const NETWORK_SETTINGS = ["resolv.conf", "hosts", "nsswitch.conf", "ssl/certs", "pki/tls/certs", "pki/ca-trust"]

const isBelow = (path: string | undefined, folder: string | undefined): boolean =>
  path !== undefined &&
  folder !== undefined &&
  resolve(path) !== resolve(folder) &&
  isWithin(resolve(folder), resolve(path))

interface Mount extends Partial<Folder> {
  readonly at: string
  readonly writable: boolean
}

/** What lies in a writable folder, a command could replace by a link, which the next call would follow out of the sandbox. */
const problemWith = (mounts: ReadonlyArray<Mount>, workspace?: Folder): string | undefined => {
  const all: Array<Mount> = [{ ...workspace, at: WORK, writable: true }, ...mounts]
  for (const outer of all.filter(({ writable }) => writable)) {
    const exposed = all.find(
      (inner) =>
        inner !== outer &&
        (isWithin(outer.at, inner.at) || isBelow(inner.real, outer.real) || isBelow(inner.path, outer.path))
    )
    if (exposed !== undefined)
      return `"${exposed.path ?? WORK}" is inside the writable "${outer.path ?? WORK}", where a command could replace it`
  }
  return undefined
}

/** Skills write `python`, which many systems have only as `python3`. */
const pythonAlias = (): Array<string> => {
  const python = ["/usr/local/bin/python3", "/usr/bin/python3"].find(existsSync)
  return python === undefined ? [] : ["--symlink", python, `${ALIASES}/python`]
}

/** bubblewrap's arguments for every file that a command sees, but for its work folder and skills. */
const mountArguments = (options: Settings, mounts: ReadonlyArray<Mount & Folder>): Array<string> => {
  const settings = [...SETTINGS, ...(options.network ? NETWORK_SETTINGS : [])].map((name) => `/etc/${name}`)
  return [
    ...[...SYSTEM, ...settings].flatMap((path) => ["--ro-bind-try", path, path]),
    ...["--ro-bind-try", process.execPath, `${NODE_FOLDER}/node`],
    ...nodeLibraries(),
    ...pythonAlias(),
    ...["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"],
    ...mounts
      .toSorted((left, right) => left.at.length - right.at.length)
      .flatMap(({ real, at, writable }) => [writable ? "--bind" : "--ro-bind", real, at])
  ]
}

const NOT_INSTALLED =
  'bubblewrap is not installed. It needs Linux: "apt-get install bubblewrap" or "dnf install bubblewrap"'

const findBubblewrap = (): string | undefined =>
  (process.env.PATH ?? "/usr/bin")
    .split(delimiter)
    .filter(isAbsolute)
    .map((folder) => join(folder, "bwrap"))
    .find(existsSync)

const mountPoint = (skill: string): string => `${SKILLS}/${skill}`
const skillPath = (folder: string): string => mountPoint(basename(folder))

const make = Effect.fnUntraced(function* (given: Options) {
  const options = yield* decodeOptions(NAME, Options, given)
  const mounts = yield* Effect.forEach(options.mounts ?? [], ({ path, at = path, writable = false }) =>
    Effect.map(realPathOf("mount", path), (real) => ({ path, real, at: resolve(at), writable }))
  )
  const workFolder = yield* workFolders(options.workspace, (workspace) => problemWith(mounts, workspace))
  const reason = problemWith(mounts)
  if (reason !== undefined) return yield* new InvalidOptions({ subject: NAME, reason })
  // Started by root, a command would keep the capabilities to remount its files writable.
  const isolation = ["--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--hostname", "sandbox"]
  const fixed = [...isolation, ...(options.network ? ["--share-net"] : []), ...mountArguments(options, mounts)]
  const PATH = `${NODE_FOLDER}:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin:${ALIASES}`
  // Given to bubblewrap itself, whose own environment a command can read, and not as arguments, which anyone can.
  const env = { PATH, HOME: "/tmp", LANG: "C.UTF-8", ...Record.map(options.env ?? {}, Redacted.value) }

  return Sandbox.of({
    skillPath,
    // A host that has put a folder of its own there keeps it.
    mountPoint: mounts.some(({ at }) => isWithin(at, SKILLS) || isWithin(SKILLS, at)) ? undefined : mountPoint,
    run: Effect.fnUntraced(function* ({ argv, stdin, skillFolder, mounts: loaded = [] }, origin) {
      const program = findBubblewrap()
      if (program === undefined) return yield* new SandboxUnavailable({ reason: NOT_INSTALLED })
      const args = [
        ...fixed,
        ...["--bind", yield* workFolder(origin), WORK, "--chdir", WORK],
        ...(skillFolder === undefined ? [] : ["--ro-bind", skillFolder, skillPath(skillFolder)]),
        ...loaded.flatMap(({ path, at }) => ["--ro-bind", path, at]),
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
