import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Candidate } from "../../provider/Provider.js"
import { type Diagnostic, error, warning } from "../../skill/Diagnostic.js"
import { type Limits, overLimit } from "../../skill/Limits.js"
import { compareText } from "../../skill/names.js"
import { isSkillFileName, SKILL_FILE } from "../../skill/resourcePath.js"
import { yieldToEventLoop } from "../../skill/slices.js"
import type { DirectoryEntry, Disk, DiskError } from "./Disk.js"
import type { Root } from "./roots.js"
import { folderOf, readHead, readSidecar } from "./skillFile.js"

export interface Scanner {
  readonly disk: Disk
  readonly limits: Limits
  readonly nested: boolean
}

export interface Scan {
  readonly candidates: Array<Candidate>
  readonly diagnostics: Array<Diagnostic>
  /** The real paths of the skills' folders. */
  readonly skillFolders: Set<string>
  complete: boolean
}

interface Place {
  readonly path: string
  readonly real: string
  readonly depth: number
}

const SKIPPED_FOLDERS = new Set([".git", "node_modules", ".venv", "__pycache__", "site-packages"])
const FOLDERS_PER_SLICE = 64

/** Walks roots in order. Each real file and folder is visited once, by its own path if a root holds it. */
export const scan = Effect.fnUntraced(function* (
  { disk, limits, nested }: Scanner,
  roots: ReadonlyArray<Root>
): Effect.fn.Return<Scan> {
  const found: Scan = { candidates: [], diagnostics: [], skillFolders: new Set(), complete: true }
  const seen = new Set<string>()
  const isNew = (real: string): boolean => seen.size !== seen.add(real).size

  const report = (failure: DiskError): void => {
    found.diagnostics.push(error("unreadable", `It was skipped, because ${failure.message}.`, { path: failure.path }))
    if (failure.isPassing) found.complete = false
  }

  const addSkill = Effect.fnUntraced(function* (root: Root, file: string, hasAgentsFolder: boolean) {
    const head = yield* Effect.either(readHead(disk, file, limits))
    if (Either.isLeft(head)) return report(head.left)
    const { fields, diagnostics } = head.right
    const folder = folderOf(file)
    const isProse = diagnostics.some(({ code }) => code === "frontmatter-missing" || code === "description-missing")
    if (folder === undefined && isProse) return
    found.diagnostics.push(...diagnostics)
    if (fields === undefined) return
    const sidecar = folder !== undefined && hasAgentsFolder ? yield* readSidecar(disk, folder, limits) : undefined
    if (sidecar) found.diagnostics.push(...sidecar.diagnostics)
    found.candidates.push({
      ...fields,
      modelInvocable: fields.modelInvocable !== false && sidecar?.modelInvocable !== false,
      locator: file,
      path: file,
      source: root.source,
      rank: root.rank,
      plugin: root.plugin,
      resourceBase: folder === undefined ? undefined : { kind: "directory", path: folder }
    })
  })

  /** Reads one folder, and gives back the entries to go on with. */
  const visit = Effect.fnUntraced(function* (
    root: Root,
    place: Place
  ): Effect.fn.Return<ReadonlyArray<DirectoryEntry>, DiskError> {
    const entries = (yield* disk.readDirectory(place.path)).toSorted((left, right) =>
      compareText(left.name, right.name)
    )
    const files = entries.filter(({ name }) => isSkillFileName(name))
    const own = files.find(({ name }) => name === SKILL_FILE) ?? files[0]
    if (own === undefined) return entries.some(({ name }) => name === "pyvenv.cfg") ? [] : entries
    for (const { name } of files) {
      if (name !== own.name) {
        found.diagnostics.push(
          warning("skill-file-doubled", `It is ignored beside ${own.name}. Remove one of them.`, {
            path: join(place.path, name)
          })
        )
      }
    }
    const file = join(place.path, own.name)
    const real = own.kind === "link" ? yield* disk.realPath(file) : join(place.real, own.name)
    found.skillFolders.add(place.real)
    if (isNew(real))
      yield* addSkill(
        root,
        file,
        entries.some(({ name }) => name === "agents")
      )
    // The Markdown beside a skill's own file is that skill's, so only folders are of interest.
    return nested || place.depth === 0 ? entries.filter(({ name }) => !/\.md$/i.test(name)) : []
  })

  const walk = Effect.fnUntraced(function* (root: Root, real: string) {
    const folders: Array<Place> = [{ path: root.path, real, depth: 0 }]
    const links: Array<Omit<Place, "real">> = []
    const addFlat = (place: Place): Effect.Effect<void> =>
      place.depth === 1 && /\.md$/i.test(place.path) && isNew(place.real)
        ? addSkill(root, place.path, false)
        : Effect.void

    for (let walked = 0, nextLink = 0; folders.length > 0 || nextLink < links.length; ) {
      const place = folders.pop()
      if (place === undefined) {
        const link = links[nextLink++]
        if (link === undefined) break
        const target = yield* Effect.either(Effect.all([disk.realPath(link.path), disk.stat(link.path)]))
        if (Either.isLeft(target)) {
          found.diagnostics.push(
            error(
              "link-broken",
              `The link was skipped, because its target cannot be read: ${target.left.message}.`,
              link
            )
          )
        } else if (target.right[1].kind === "directory") folders.push({ ...link, real: target.right[0] })
        else yield* addFlat({ ...link, real: target.right[0] })
        continue
      }
      if (seen.has(place.real)) continue
      if (place.depth > limits.depth + 1) {
        found.diagnostics.push(
          error(
            "too-deep",
            `It was not searched. ${overLimit("Its depth below the root", "depth", limits.depth)}`,
            place
          )
        )
        continue
      }
      if (++walked > limits.foldersPerRoot) {
        const message = `The search stopped. ${overLimit("The number of folders", "foldersPerRoot", limits.foldersPerRoot)}`
        return void found.diagnostics.push(error("too-many-folders", message, root))
      }
      if (walked % FOLDERS_PER_SLICE === 0) yield* yieldToEventLoop
      seen.add(place.real)
      const entries = yield* Effect.either(visit(root, place))
      if (Either.isLeft(entries)) {
        report(entries.left)
        continue
      }
      const below: Array<Place> = []
      for (const { name, kind } of entries.right) {
        if (SKIPPED_FOLDERS.has(name)) continue
        const child = { path: join(place.path, name), real: join(place.real, name), depth: place.depth + 1 }
        if (kind === "directory") below.push(child)
        else if (kind === "link") links.push(child)
        else yield* addFlat(child)
      }
      for (const child of below.reverse()) folders.push(child)
    }
  })

  for (const root of roots) {
    const opened = yield* Effect.either(Effect.all([disk.realPath(root.path), disk.stat(root.path)]))
    if (Either.isRight(opened) && opened.right[1].kind === "directory") yield* walk(root, opened.right[0])
    else if (Either.isLeft(opened) && !opened.left.isMissing) report(opened.left)
    else if (root.source === "explicit") {
      found.diagnostics.push(error("root-missing", "This root is not a folder that exists. Check its path.", root))
    }
  }
  return found
})
