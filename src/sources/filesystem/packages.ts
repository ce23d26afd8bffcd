/**
 * The skills that npm packages ship. Only the named packages are looked at, and never the rest of `node_modules`.
 * @module
 */
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { type Diagnostic, error, warning } from "../../skill/Diagnostic.js"
import { lineageOf } from "../../system/paths.js"
import type { Disk } from "./Disk.js"
import { holdsSkillFile } from "./reach.js"

/** A dependency, and the folder from which Node would import it. */
export interface Dependency {
  readonly name: string
  readonly from: string
}

const PACKAGE_NAME = /^(?:@[\w~-][\w.~-]{0,213}\/)?[\w~-][\w.~-]{0,213}$/

const SKILLS_FOLDERS = ["skills", join("dist", "skills")]

/** The package's folder, by Node's rule. Under pnpm it is a link, and stays one, so that an upgrade is followed. */
export const findPackage = (
  disk: Disk,
  { name, from }: Dependency,
  isTrusted: (folder: string) => boolean = () => true
): Effect.Effect<string | undefined> =>
  Effect.map(
    Effect.findFirst(PACKAGE_NAME.test(name) ? lineageOf(from).filter(isTrusted) : [], (above) =>
      Effect.isSuccess(disk.stat(join(above, "node_modules", name, "package.json")))
    ),
    Option.match({ onNone: () => undefined, onSome: (above) => join(above, "node_modules", name) })
  )

/** The folders that hold a package's skills, or why there is none. */
export const foldersOfPackage = Effect.fnUntraced(function* (
  disk: Disk,
  dependency: Dependency,
  isTrusted: (folder: string) => boolean
): Effect.fn.Return<Array<string> | Diagnostic> {
  const { name, from } = dependency
  if (!PACKAGE_NAME.test(name)) {
    const message = `${JSON.stringify(name.slice(0, 80))} is not a package's name. Name each one whole, with no version or pattern.`
    return error("package-missing", message)
  }
  const folder = yield* findPackage(disk, dependency, isTrusted)
  if (folder === undefined) {
    const cure = lineageOf(from).every(isTrusted) ? "Install it" : "Untrusted projects were passed over. Install it"
    return error("package-missing", `The package "${name}" is not in a node_modules of ${from} or above it. ${cure}.`)
  }
  if (yield* holdsSkillFile(disk, folder)) return [folder]
  const present = yield* Effect.filter(
    SKILLS_FOLDERS.map((inner) => join(folder, inner)),
    (path) => Effect.isSuccess(disk.stat(path))
  )
  const message = `The package "${name}" ships no skills: it has no SKILL.md, skills or dist/skills.`
  return present.length > 0 ? present : warning("package-empty", message, { path: folder })
})
