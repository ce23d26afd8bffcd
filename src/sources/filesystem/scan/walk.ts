/**
 * The walk of one root, which finds its skills. Each real file and folder is visited once, by its own path if the root
 * holds it, and otherwise through a link.
 * @module
 */
import { basename } from "node:path"
import { makeSlicer, yieldToEventLoop } from "../../../internal/slices.js"
import {
  endsAtSkill,
  isDeadEnd,
  isLooseFile,
  isSubfolder,
  isTrash,
  mayBeFlatSkill,
  mayBeTextLink,
  ownEntry,
  packedSkillsIn,
  tooDeep,
  tooManyFolders,
  unreadableAt,
  type WalkSettings
} from "../../../provider/layout/entries.js"
import { foldersNamedIn, heedsManifests, placeNamed } from "../../../provider/layout/manifests.js"
import { holdsFixtures, type Place } from "../../../provider/layout/precedence.js"
import { type Diagnostic, error } from "../../../skill/Diagnostic.js"
import { SIDECAR_FOLDER } from "../../../skill/file/sidecar.js"
import { SKILL_FILE } from "../../../skill/paths.js"
import { confinedDisk, type DirectoryEntry, DiskError, treeOf } from "../Disk.js"
import { isSkillsFolder, namesBelow, type Root } from "../roots.js"
import { notingDisk, type Pass, SKILL_ALONE, type Steps } from "./Pass.js"
import { keptSkill, type Location, openedSkill, readSkill, type SkillFile, withSidecar } from "./skillFiles.js"
import { below, type FoundSkill, type Node } from "./Tree.js"
import { textLinkAt } from "./textLinks.js"

/** A skill's file, or a place with something to report. */
export interface Finding extends FoundSkill {
  /** By this, what two roots both lead to counts once. */
  readonly node: Node | undefined
  readonly root?: Root | undefined
  /** The skill's own folder. */
  readonly folder?: Location | undefined
  /** Set for a skill that nothing else in the walk rests on, so that it can be read again by itself. */
  readonly alone?: SkillFile | undefined
}

const LONG_LISTING = 1000

const isSidecarFolder = ({ name }: DirectoryEntry): boolean => name === SIDECAR_FOLDER

export class Walk {
  readonly findings: Array<Finding> = []
  /** `false` if the disk failed in a way that may pass. */
  complete = true

  /** What lies behind links, which waits until the root's own folders are done. */
  private readonly linked: Array<Steps<void>> = []
  /** The folders that the manifests on the way have named. */
  private readonly named = new Map<Node, Place>()
  private readonly isSliceOver = makeSlicer()
  private folders = 0

  constructor(
    private readonly pass: Pass,
    private readonly settings: WalkSettings,
    private readonly root: Root
  ) {}

  *run(): Steps<void> {
    const { root } = this
    const { foldersPerRoot } = this.settings.limits
    const target = yield* this.pass.follow(root.path)
    // The cwd's list of roots has followed this path too, and reports what is wrong with it.
    if (target instanceof DiskError || target.kind !== "directory") return
    // Listing a root may be the longest step of all, so it starts a turn of its own.
    yield* yieldToEventLoop
    yield* this.visit({ node: target.node, path: root.path, name: basename(root.path), root }, 0)
    for (const follow of this.linked) {
      if (this.isSliceOver()) yield* yieldToEventLoop
      if (this.folders <= foldersPerRoot) yield* follow
    }
    if (this.folders > foldersPerRoot) this.note(undefined, tooManyFolders(root, this.settings.limits))
  }

  /** Reads one skill again. Nothing if it is no longer the same kind of thing, and the root must be walked. */
  *revisit(file: SkillFile): Steps<Finding | undefined> {
    const { folder } = file
    this.findings.length = 0
    if (folder === undefined) yield* this.addSkill(file, false, true)
    else {
      // A folder that has changed is listed, since opening its file instead would read only the start of that.
      const entries = yield* this.pass.list(folder.node, folder.node.listedAt >= folder.node.changedAt)
      const own = entries instanceof DiskError ? undefined : ownEntry(entries)
      if (entries instanceof DiskError || own?.name !== file.name || own.kind !== "file") return undefined
      yield* this.addSkill(file, entries.some(isSidecarFolder), true)
    }
    return this.findings[0]?.alone && this.findings[0]
  }

  private *visit(folder: Location, depth: number): Steps<void> {
    const rest = this.enter(folder, depth)
    if (rest !== undefined) yield* rest
  }

  /** Visits a folder as far as that needs no waiting, which for most skills is all the way. It gives what is left. */
  private enter(given: Location, depth: number): Steps<void> | undefined {
    const { limits } = this.settings
    const folder = this.asNamed(given)
    const { node } = folder
    if (node.visitedAt === this.pass.startedAt || (depth > 0 && isTrash(folder.name, true))) return undefined
    const refusal = tooDeep(folder, depth, limits)
    if (refusal !== undefined) {
      this.note(undefined, refusal)
      return undefined
    }
    if (++this.folders > limits.foldersPerRoot) return undefined
    node.visitedAt = this.pass.startedAt
    const entries = this.pass.listNow(node, endsAtSkill(this.settings, depth))
    if (entries !== SKILL_ALONE) return this.look(folder, depth, entries)
    node.isLeaf ??= true
    const file = this.fileIn(folder, SKILL_FILE)
    const skill = keptSkill(this.pass, file) ?? openedSkill(this.pass, file, limits)
    if (skill === undefined) return this.addSkill(file, false, true)
    this.keep(file, skill, true)
    return undefined
  }

  private *look(given: Location, depth: number, listed: ReturnType<Pass["listNow"]>): Steps<void> {
    const { node } = given
    const mayBeLeaf = endsAtSkill(this.settings, depth)
    const entries = listed ?? (yield* this.pass.list(node, mayBeLeaf))
    if (entries instanceof DiskError) return this.report(node, entries, given.path)

    const own = ownEntry(entries)
    const isLeaf = own !== undefined && mayBeLeaf
    node.isLeaf = isLeaf && node.isLeaf !== false
    if (own === undefined && isDeadEnd(given.name, entries, depth)) return
    const folder = isLeaf ? given : yield* this.survey(given, entries, depth)
    if (own !== undefined) {
      const hasSidecar = entries.some(isSidecarFolder)
      if (own.kind === "link") this.linked.push(this.followOwnFile(folder, own.name, hasSidecar))
      else yield* this.addSkill(this.fileIn(folder, own.name), hasSidecar, isLeaf)
    }
    if (!isLeaf) yield* this.descend(folder, entries, depth + 1, own !== undefined)
  }

  /** The folder with what its name and its manifests tell about the skills below it. */
  private *survey(folder: Location, entries: ReadonlyArray<DirectoryEntry>, depth: number): Steps<Location> {
    let { root } = folder
    const way = (): Array<string> => namesBelow(root, folder.path)
    if (depth === 0) {
      const isRepository = folder.node.real === this.pass.boundary || entries.some(({ name }) => name === ".git")
      root = { ...root, isSkillsFolder: isSkillsFolder(root, isRepository) }
    } else if (holdsFixtures(root, folder.name, entries, way)) root = { ...root, isFixture: true }
    // A plugin's root has had its manifests read.
    if (root.source !== "plugin" && heedsManifests(root, entries, way))
      yield* this.readManifests(folder.path, depth === 0)
    return this.asNamed({ ...folder, root })
  }

  private *readManifests(path: string, isRoot: boolean): Steps<void> {
    const { pass, named } = this
    const disk = notingDisk(
      pass.boundary === undefined ? pass.disk : confinedDisk(pass.disk, pass.boundary),
      () => pass
    )
    for (const folder of yield* foldersNamedIn(treeOf(disk), path, this.settings.limits)) {
      const target = yield* pass.follow(folder.path)
      if (target instanceof DiskError || named.has(target.node)) continue
      named.set(target.node, placeNamed(folder, isRoot ? named.size : undefined))
    }
  }

  private asNamed(folder: Location): Location {
    const named = this.named.get(folder.node)
    return named === undefined ? folder : { ...folder, root: { ...folder.root, ...named } }
  }

  private *descend(
    folder: Location,
    entries: ReadonlyArray<DirectoryEntry>,
    depth: number,
    isSkill: boolean
  ): Steps<void> {
    if (entries.length > LONG_LISTING) yield* yieldToEventLoop
    // A zip in a folder of skills is likely one of them, and at the top of a repository likely not.
    const isFolderOfSkills = depth === 1 && this.pass.boundary === undefined
    const packed = isSkill ? [] : packedSkillsIn(entries, isFolderOfSkills, (name) => below(folder.path, name))
    for (const each of packed) this.note(undefined, each)
    for (const entry of entries) {
      if (!isLooseFile(entry, isSkill)) continue
      const { name, kind } = entry
      if (this.isSliceOver()) yield* yieldToEventLoop
      if (kind === "link") this.linked.push(this.followLink(folder, name, depth))
      else if (mayBeFlatSkill(name, depth))
        yield* this.addSkill(this.fileAt(this.locationOf(folder, name)), false, true)
      else if (kind === "file" && !isSkill && mayBeTextLink(folder.path, name, depth)) {
        const { node, path } = this.locationOf(folder, name)
        const diagnostic = yield* textLinkAt(this.pass, node, path)
        if (diagnostic !== undefined) this.note(node, diagnostic)
      }
    }
    for (const entry of entries) {
      if (!isSubfolder(entry, isSkill)) continue
      if (this.folders > this.settings.limits.foldersPerRoot) return
      if (this.isSliceOver()) yield* yieldToEventLoop
      const rest = this.enter(this.locationOf(folder, entry.name), depth)
      if (rest !== undefined) yield* rest
    }
  }

  private *followLink(folder: Location, name: string, depth: number): Steps<void> {
    const path = below(folder.path, name)
    const target = yield* this.pass.follow(name, folder.node)
    if (target instanceof DiskError) {
      const link = folder.node.find(name)
      if (target.code === "OUTSIDE" || target.isTransient) return this.report(link, target, path)
      const message = `The link was skipped, because its target cannot be read: ${target.message}.`
      return this.note(link, error("link-broken", message, { path }))
    }
    const location = { node: target.node, path, name, root: folder.root }
    if (target.kind === "directory") yield* this.visit(location, depth)
    else if (mayBeFlatSkill(name, depth)) yield* this.addSkill(this.fileAt(location), false, false)
  }

  private *followOwnFile(folder: Location, name: string, hasSidecar: boolean): Steps<void> {
    const path = below(folder.path, name)
    const target = yield* this.pass.follow(name, folder.node)
    const link = folder.node.find(name)
    if (target instanceof DiskError) return this.report(link, target, path, true)
    if (target.kind !== "file") return this.report(link, new DiskError({ path, code: "NOT_A_FILE" }), path)
    yield* this.addSkill(this.fileAt({ node: target.node, path, name, root: folder.root }, folder), hasSidecar, false)
  }

  private *addSkill(file: SkillFile, hasSidecar: boolean, isAlone: boolean): Steps<void> {
    const { pass } = this
    const { node, folder, root } = file
    if (node.visitedAt === pass.startedAt) return
    let skill = keptSkill(pass, file) ?? (yield* readSkill(pass, file, this.settings.limits))
    if (skill instanceof DiskError) return this.report(node, skill, file.path)
    if (hasSidecar && folder) skill = yield* withSidecar(pass, skill, folder, root, this.settings.limits)
    this.keep(file, skill, isAlone)
  }

  private keep(file: SkillFile, { candidate, diagnostics }: FoundSkill, isAlone: boolean): void {
    const { node, folder, root } = file
    if (node.visitedAt === this.pass.startedAt) return
    node.visitedAt = this.pass.startedAt
    this.findings.push({ node, root, folder, candidate, diagnostics, alone: isAlone ? file : undefined })
  }

  private locationOf(folder: Location, name: string): Location {
    const node = this.pass.child(folder.node, name)
    const path = folder.path === folder.node.real ? node.real : below(folder.path, name)
    return { node, name, path, root: folder.root }
  }

  private fileAt({ node, path, name, root }: Location, folder?: Location): SkillFile {
    return { node, path, name, folder, root }
  }

  private fileIn(folder: Location, name: string): SkillFile {
    return this.fileAt(this.locationOf(folder, name), folder)
  }

  private note(node: Node | undefined, diagnostic: Diagnostic): void {
    this.findings.push({ node, candidate: undefined, diagnostics: [diagnostic] })
  }

  private report(node: Node | undefined, failure: DiskError, path: string, isLink = false): void {
    // Node reads such a name with replacement characters, and then cannot open it.
    const isMisnamed = failure.isMissing && basename(path).includes("\uFFFD")
    // Removed since its folder was listed, so nothing is lost.
    if (failure.isMissing && !isMisnamed && !isLink) return
    this.note(node, skipped(failure, path, isMisnamed ? "its name is not UTF-8" : failure.message))
    if (failure.isTransient) this.complete = false
  }
}

export const skipped = (failure: DiskError, path: string, reason: string = failure.message): Diagnostic =>
  failure.code === "OUTSIDE"
    ? error("link-outside", `It was skipped, because ${reason}.`, { path })
    : unreadableAt(path, reason)
