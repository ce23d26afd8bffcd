/**
 * The walk.
 * @module
 */
import { basename } from "node:path"
import { makeSlicer, yieldToEventLoop } from "../../../internal/slices.js"
import type { Candidate } from "../../../provider/Provider.js"
import { type Diagnostic, error, warning } from "../../../skill/Diagnostic.js"
import { marksEnvironment, SKIPPED_FOLDERS } from "../../../skill/files.js"
import { type Limits, overLimit } from "../../../skill/Limits.js"
import { isSkillFileName, SKILL_FILE } from "../../../skill/paths.js"
import { type DirectoryEntry, DiskError } from "../Disk.js"
import type { Root } from "../roots.js"
import type { Pass, Steps } from "./Pass.js"
import { keptSkill, type Location, readSkill, type SkillFile, withSidecar } from "./skillFiles.js"
import { below, type Node } from "./Tree.js"

export interface ScanSettings {
  readonly limits: Limits
  readonly nested: boolean
}

export interface Scan {
  readonly candidates: Array<Candidate>
  readonly diagnostics: Array<Diagnostic>
  /** The real paths of the listed skills' folders. */
  readonly skillFolders: Array<string>
  complete: boolean
}

const LONG_LISTING = 1000

const isSkillEntry = ({ name }: DirectoryEntry): boolean => name === SKILL_FILE || isSkillFileName(name)
const isAgentsEntry = ({ name }: DirectoryEntry): boolean => name === "agents"
const isMarkdown = (name: string): boolean => /\.md$/i.test(name)

/** The walk of one root. Each real file and folder is visited once in a pass, by its own path if the root holds it. */
class Walk {
  /** What lies behind links, which waits until the root's own folders are done. */
  private readonly linked: Array<() => Steps<void>> = []
  private readonly isSliceOver = makeSlicer()
  private folders = 0

  constructor(
    private readonly pass: Pass,
    private readonly settings: ScanSettings,
    private readonly root: Root,
    private readonly found: Scan
  ) {}

  *run(opened: Set<Node>): Steps<void> {
    const { root, found } = this
    const { foldersPerRoot } = this.settings.limits
    const target = yield* this.pass.follow(root.path)
    if (target instanceof DiskError && !target.isMissing) return this.report(target, root.path)
    if (target instanceof DiskError || target.kind !== "directory") {
      if (root.source !== "explicit") return
      return void found.diagnostics.push(
        error("root-missing", "This root is not a folder that exists. Check its path.", root)
      )
    }
    if (opened.has(target.node)) return
    opened.add(target.node)
    // Listing a root may be the longest step of all, so it starts a turn of its own.
    yield* yieldToEventLoop
    yield* this.visit({ node: target.node, path: root.path, name: basename(root.path) }, 0)
    for (const follow of this.linked) {
      if (this.isSliceOver()) yield* yieldToEventLoop
      if (this.folders <= foldersPerRoot) yield* follow()
    }
    if (this.folders <= foldersPerRoot) return
    const message = `The search stopped. ${overLimit("The number of folders", "foldersPerRoot", foldersPerRoot)}`
    found.diagnostics.push(error("too-many-folders", message, root))
  }

  private *visit(folder: Location, depth: number): Steps<void> {
    const { limits, nested } = this.settings
    const { node } = folder
    // A root that an earlier root has walked through still has its flat files to give.
    const isNew = node.visitedAt !== this.pass.startedAt
    if (!isNew && depth > 0) return
    if (depth > limits.depth + 1) {
      const message = `It was not searched. ${overLimit("Its depth below the root", "depth", limits.depth)}`
      return void this.found.diagnostics.push(error("too-deep", message, folder))
    }
    if (++this.folders > limits.foldersPerRoot) return
    node.visitedAt = this.pass.startedAt
    const entries = this.pass.listNow(node) ?? (yield* this.pass.list(node))
    if (entries instanceof DiskError) return this.report(entries, folder.path)

    const own = this.ownEntry(folder, entries, isNew)
    const isLeaf = own !== undefined && !nested && depth > 0
    node.isLeaf = isLeaf && node.isLeaf !== false
    if (own !== undefined && isNew) {
      const hasAgents = entries.some(isAgentsEntry)
      if (own.kind === "link") this.linked.push(() => this.followOwnFile(folder, own.name, hasAgents))
      else yield* this.addSkill(this.fileAt(this.locationOf(folder, own.name), folder), hasAgents)
    }
    if (isLeaf || (own === undefined && entries.some(marksEnvironment))) return
    yield* this.descend(folder, entries, depth + 1, own !== undefined)
  }

  private *descend(
    folder: Location,
    entries: ReadonlyArray<DirectoryEntry>,
    depth: number,
    isSkill: boolean
  ): Steps<void> {
    if (entries.length > LONG_LISTING) yield* yieldToEventLoop
    for (const { name, kind } of entries) {
      // The Markdown beside a skill's own file is that skill's.
      if (kind === "directory" || SKIPPED_FOLDERS.has(name) || (isSkill && isMarkdown(name))) continue
      if (this.isSliceOver()) yield* yieldToEventLoop
      if (kind === "link") this.linked.push(() => this.followLink(folder, name, depth))
      else if (depth === 1 && isMarkdown(name)) yield* this.addSkill(this.fileAt(this.locationOf(folder, name)), false)
    }
    for (const { name, kind } of entries) {
      if (kind !== "directory" || SKIPPED_FOLDERS.has(name) || (isSkill && isSkillFileName(name))) continue
      if (this.folders > this.settings.limits.foldersPerRoot) return
      if (this.isSliceOver()) yield* yieldToEventLoop
      yield* this.visit(this.locationOf(folder, name), depth)
    }
  }

  private *followLink(folder: Location, name: string, depth: number): Steps<void> {
    const path = below(folder.path, name)
    const target = yield* this.pass.follow(name, folder.node)
    if (target instanceof DiskError) {
      if (target.code === "OUTSIDE" || target.isTransient) return this.report(target, path)
      const message = `The link was skipped, because its target cannot be read: ${target.message}.`
      return void this.found.diagnostics.push(error("link-broken", message, { path }))
    }
    const stop = { node: target.node, path, name }
    if (target.kind === "directory") yield* this.visit(stop, depth)
    else if (depth === 1 && isMarkdown(name)) yield* this.addSkill(this.fileAt(stop), false)
  }

  private *followOwnFile(folder: Location, name: string, hasAgents: boolean): Steps<void> {
    const path = below(folder.path, name)
    const target = yield* this.pass.follow(name, folder.node)
    if (target instanceof DiskError) return this.report(target, path, true)
    if (target.kind !== "file") return this.report(new DiskError({ path, code: "NOT_A_FILE" }), path)
    yield* this.addSkill(this.fileAt({ node: target.node, path, name }, folder), hasAgents)
  }

  private *addSkill(file: SkillFile, hasAgents: boolean): Steps<void> {
    const { pass, found, root } = this
    const { node, folder } = file
    if (node.visitedAt === pass.startedAt) return
    let skill = keptSkill(pass, file) ?? (yield* readSkill(pass, file, this.settings.limits))
    if (skill instanceof DiskError) return this.report(skill, file.path)
    if (hasAgents && folder) skill = yield* withSidecar(pass, skill, folder, root, this.settings.limits)
    node.visitedAt = pass.startedAt
    if (skill.diagnostics.length > 0) found.diagnostics.push(...skill.diagnostics)
    if (skill.candidate === undefined) return
    found.candidates.push(skill.candidate)
    if (folder) found.skillFolders.push(folder.node.real)
  }

  /** The entry that makes a folder a skill. */
  private ownEntry(
    folder: Location,
    entries: ReadonlyArray<DirectoryEntry>,
    warns: boolean
  ): DirectoryEntry | undefined {
    const first = entries.find(isSkillEntry)
    if (first === undefined || first === entries.findLast(isSkillEntry)) return first
    const files = entries.filter(isSkillEntry)
    const own = files.find(({ name }) => name === SKILL_FILE) ?? first
    for (const { name } of files.filter((each) => warns && each !== own)) {
      const message = `It is ignored beside ${own.name}. Remove one of them.`
      this.found.diagnostics.push(warning("skill-file-doubled", message, { path: below(folder.path, name) }))
    }
    return own
  }

  private locationOf(folder: Location, name: string): Location {
    const node = this.pass.child(folder.node, name)
    return { node, name, path: folder.path === folder.node.real ? node.real : below(folder.path, name) }
  }

  private fileAt({ node, path, name }: Location, folder?: Location): SkillFile {
    return { node, path, name, folder, root: this.root }
  }

  private report(failure: DiskError, path: string, isLink = false): void {
    // Node reads such a name with replacement characters, and then cannot open it.
    const isMisnamed = failure.isMissing && basename(path).includes("\uFFFD")
    // Removed since its folder was listed, so nothing is lost.
    if (failure.isMissing && !isMisnamed && !isLink) return
    const message = `It was skipped, because ${isMisnamed ? "its name is not UTF-8" : failure.message}.`
    this.found.diagnostics.push(
      failure.code === "OUTSIDE" ? error("link-outside", message, { path }) : error("unreadable", message, { path })
    )
    if (failure.isTransient) this.found.complete = false
  }
}

/** Walks the roots in order. */
export function* scan(pass: Pass, settings: ScanSettings, roots: ReadonlyArray<Root>): Steps<Scan> {
  const found: Scan = { candidates: [], diagnostics: [], skillFolders: [], complete: true }
  const opened = new Set<Node>()
  for (const root of roots) yield* new Walk(pass, settings, root, found).run(opened)
  return found
}
