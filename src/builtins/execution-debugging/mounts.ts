import { existsSync } from "node:fs"
import { join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import { InvalidOptions } from "../../skill/SkillError.js"
import { isWithin } from "../../system/paths.js"
import type { Settings } from "./options.js"
import { NAME } from "./Sandbox.js"
import { realPathOf } from "./workFolders.js"

export const WORK = "/work"
/** This Node may be installed under a home folder, which the sandbox does not see. */
export const NODE_FOLDER = "/run/node/bin"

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

/** bubblewrap's arguments for every file that a command sees, but for its work folder and a skill. */
export const mountArguments = Effect.fnUntraced(function* (options: Settings) {
  const mounts = yield* Effect.forEach(options.mounts ?? [], ({ path, at = path, writable = false }) =>
    Effect.map(realPathOf("mount", path), (real) => ({ path, real, at: resolve(at), writable }))
  )
  const real = options.workspace === undefined ? undefined : yield* realPathOf("workspace", options.workspace)
  const all = [{ path: options.workspace, real, at: WORK, writable: true }, ...mounts]
  for (const outer of all.filter(({ writable }) => writable)) {
    // A command could put a link in its place, which the next call would follow out of the sandbox.
    const exposed = all.find(
      (inner) =>
        inner !== outer &&
        (isWithin(outer.at, inner.at) || isBelow(inner.real, outer.real) || isBelow(inner.path, outer.path))
    )
    if (exposed !== undefined) {
      const reason = `"${exposed.path ?? WORK}" is inside the writable "${outer.path ?? WORK}", where a command could replace it`
      return yield* new InvalidOptions({ subject: NAME, reason })
    }
  }
  const settings = [...SETTINGS, ...(options.network ? NETWORK_SETTINGS : [])].map((name) => `/etc/${name}`)
  return [
    ...[...SYSTEM, ...settings].flatMap((path) => ["--ro-bind-try", path, path]),
    ...["--ro-bind-try", process.execPath, `${NODE_FOLDER}/node`],
    ...nodeLibraries(),
    ...["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"],
    ...mounts
      .toSorted((left, right) => left.at.length - right.at.length)
      .flatMap(({ real, at, writable }) => [writable ? "--bind" : "--ro-bind", real, at])
  ]
})
