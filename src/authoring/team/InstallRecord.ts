/**
 * What the lock's commands have written on this machine, and the user's files that they have set aside. Both are in
 * `.effect-skills` beside the lock, which git ignores. Only this tells what a lock that has dropped a skill once held.
 * @module
 */
import * as fs from "node:fs/promises"
import { basename, join, posix } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { type Diagnostic, warning } from "../../skill/Diagnostic.js"
import { isSkillFileName } from "../../skill/paths.js"
import { folderNameOf, isOut, type LockedFiles, problemWithFiles } from "../../sources/filesystem/lock/Lock.js"
import { nodeDisk } from "../../sources/filesystem/nodeDisk.js"
import { writeAtomically } from "../../system/disk.js"
import { parseJsonFile } from "../../system/json.js"
import { type LockRefused, tryOnDisk } from "./errors.js"
import type { Project } from "./Project.js"
import { scratchBeside } from "./turn.js"

const FOLDER = ".effect-skills"

/**
 * The versions that each skill's folder may hold, by its path from the lock's. There are two while one replaces the
 * other, so that after a kill neither is taken for the user's work.
 */
export type InstallRecord = ReadonlyMap<string, ReadonlyArray<LockedFiles>>

const isPlace = (place: string): boolean =>
  isOut(posix.dirname(place)) && folderNameOf(posix.basename(place)) === posix.basename(place)

const RecordFile = Schema.Struct({
  version: Schema.Literal(1),
  written: Schema.Array(
    Schema.Tuple(
      Schema.String.pipe(Schema.filter(isPlace)),
      Schema.Array(Schema.declare((files): files is LockedFiles => problemWithFiles(files) === undefined))
    )
  )
})

const fileOf = ({ folder, path }: Project): string => join(folder, FOLDER, `written.${basename(path)}`)

/** One that is damaged counts as empty, which only makes the commands keep more. */
export const readRecord = Effect.fnUntraced(function* (
  project: Project
): Effect.fn.Return<readonly [InstallRecord, ReadonlyArray<Diagnostic>]> {
  const [path, maxBytes] = [fileOf(project), 2 * project.limits.indexBytes]
  const file = yield* Effect.either(nodeDisk.read(path, maxBytes, maxBytes))
  if (Either.isLeft(file) && file.left.isMissing) return [new Map(), []]
  const decoded = file.pipe(
    Either.flatMap(({ bytes }) => parseJsonFile(bytes, "")),
    Either.flatMap(({ json }) => Schema.decodeUnknownEither(RecordFile)(json))
  )
  if (Either.isRight(decoded)) return [new Map(decoded.right.written), []]
  const message = "This record of what was written cannot be read, so skills that the lock has dropped stay. Delete it."
  return [new Map(), [warning("lock-record-damaged", message, { path })]]
})

/** Makes a folder of ours. A repository could have put a link there, which is never followed. */
const ownFolder = async (path: string): Promise<void> => {
  await fs.mkdir(path, { recursive: true })
  if (!(await fs.lstat(path)).isDirectory()) throw new Error("it is a link. Delete it")
}

const makeFolder = async ({ folder }: Project): Promise<string> => {
  const path = join(folder, FOLDER)
  await ownFolder(path)
  await fs.writeFile(join(path, ".gitignore"), "*\n", { flag: "wx" }).catch((cause: NodeJS.ErrnoException) => {
    if (cause.code !== "EEXIST") throw cause
  })
  return path
}

export const writeRecord = (project: Project, record: InstallRecord): Effect.Effect<void, LockRefused> =>
  tryOnDisk(join(project.folder, FOLDER), async () => {
    await makeFolder(project)
    const text = JSON.stringify({ version: 1, written: [...record] })
    await writeAtomically(fileOf(project), text, { draft: scratchBeside(project.path) })
  })

/** Copies some of a skill's files to a new folder, and gives that. No agent may take the copy for a skill. */
export const saveAside = (
  project: Project,
  folder: string,
  paths: ReadonlyArray<string>
): Effect.Effect<string, LockRefused> =>
  tryOnDisk(join(project.folder, FOLDER), async () => {
    const all = join(await makeFolder(project), "saved")
    await ownFolder(all)
    const saved = await fs.mkdtemp(join(all, `${basename(folder)}-`))
    for (const path of paths) {
      const copy =
        path === "." ? join("node_modules", basename(folder)) : isSkillFileName(basename(path)) ? `${path}.orig` : path
      await fs.cp(join(folder, path), join(saved, copy), { recursive: true, verbatimSymlinks: true })
    }
    return saved
  })
