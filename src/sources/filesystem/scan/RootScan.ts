/**
 * The skills below one root, which every cwd with that root shares. An edit to a skill costs that skill: its file is
 * read again and swapped in. Any other change walks the tree, and reads only what is new.
 * @module
 */
import { basename } from "node:path"
import * as Effect from "effect/Effect"
import { once } from "../../../internal/frozen.js"
import { forEachInSlices } from "../../../internal/slices.js"
import type { WalkSettings } from "../../../provider/layout/entries.js"
import { isSameDiagnostic, isSameList } from "../../../provider/layout/listedSkill.js"
import { inPrecedence } from "../../../provider/layout/precedence.js"
import type { Candidate } from "../../../provider/Provider.js"
import type { Diagnostic } from "../../../skill/Diagnostic.js"
import { aliasOf } from "../../../skill/names.js"
import { namesBelow, type Root } from "../roots.js"
import { type Ground, Pass, type Steps } from "./Pass.js"
import { Holder, type Node } from "./Tree.js"
import { type Finding, Walk } from "./walk.js"

/** What a root or a cwd shows. It is the same object for as long as it is unchanged. */
export interface Found {
  readonly candidates: ReadonlyArray<Candidate>
  readonly diagnostics: ReadonlyArray<Diagnostic>
  readonly complete: boolean
}

interface Copy {
  readonly candidate: Candidate
  readonly root: Root
}

const wayTo = ({ candidate, root }: Copy): Array<string> => [
  basename(root.path),
  ...namesBelow(root, candidate.locator)
]

const isCopy = (finding: Finding): finding is Finding & Copy => finding.candidate !== undefined

const foundOf = (findings: ReadonlyArray<Finding>, complete: boolean): Found => {
  const { candidates, diagnostics } = inPrecedence(findings.filter(isCopy), wayTo)
  for (const { diagnostics: own } of findings) if (own.length > 0) diagnostics.push(...own)
  // Frozen, so that the service need not copy it.
  return { candidates: Object.freeze(candidates), diagnostics, complete }
}

/** Runs a pass that looks at all that a holder rests on, and then lets go of the nodes that it no longer met. */
export function* checkInFull<A>(ground: Ground, holder: Holder, look: (pass: Pass) => Steps<A>): Steps<A> {
  // If this is interrupted, the next check is a full one too.
  holder.checkedAt = -1
  holder.dirty = new Set()
  holder.isUnwatched = false
  const pass = new Pass(ground, holder)
  const result = yield* look(pass)
  yield* release(holder, pass.startedAt)
  // Polling covers everything, so the watches are better left to the user's other programs.
  if (ground.watches?.refusal) yield* forEachInSlices(holder.held, (node) => node.unwatch())
  holder.checkedAt = pass.startedAt
  return result
}

/** Lets go of every node but those held at `keptAt`. */
export const release = (holder: Holder, keptAt?: number): Effect.Effect<void> =>
  Effect.suspend(() => {
    const gone = holder.held.filter(({ heldAt }) => heldAt !== keptAt)
    if (gone.length > 0) holder.held = holder.held.filter(({ heldAt }) => heldAt === keptAt)
    return forEachInSlices(gone, (node) => node.release(holder))
  }).pipe(Effect.uninterruptible)

/** Above this many changed nodes, one walk costs less than putting each skill in its place. */
const MAX_SWAPS = 64

/** What is looked up in the findings of one walk. Each table is made when it is first needed. */
class Lookups {
  readonly positions = once(() => new Map(this.findings.map(({ node }, at) => [node, at])))
  /** For each root that a cwd has before this one: the positions of the findings that that root has too. */
  readonly overlaps = new WeakMap<Lookups, ReadonlyArray<number>>()
  skillPaths: ReadonlyMap<string, "folder" | "file"> | undefined = undefined

  constructor(readonly findings: Array<Finding>) {}
}

export class RootScan extends Holder {
  found: Found = foundOf([], false)
  /** How many cwds have this root. */
  users = 0

  private lookups = new Lookups([])

  constructor(
    private readonly ground: Ground,
    private readonly settings: WalkSettings,
    private readonly root: Root
  ) {
    super()
  }

  get isStale(): boolean {
    return this.dirty.size > 0 || this.checkedAt < this.ground.tree.invalidatedAt
  }

  *update(boundary: string | undefined): Steps<void> {
    const { ground, settings, root } = this
    const walkOf = (pass: Pass): Walk => new Walk(Object.assign(pass, { boundary }), settings, root)
    yield* ground.disk.probe(root.path)
    if (this.found.complete && this.checkedAt >= ground.tree.invalidatedAt && (yield* this.swapEdited(walkOf))) return
    const { findings, complete } = yield* checkInFull(ground, this, function* (pass) {
      const walk = walkOf(pass)
      yield* walk.run()
      return walk
    })
    this.lookups = new Lookups(findings)
    const [before, after] = [this.found, foundOf(findings, complete)]
    const isSame =
      isSameList(before.candidates, after.candidates) &&
      isSameList(before.diagnostics, after.diagnostics, isSameDiagnostic)
    if (!isSame || before.complete !== complete) this.found = after
  }

  skillAt(real: string): "folder" | "file" | undefined {
    const { lookups } = this
    if (lookups.skillPaths === undefined) {
      const paths = new Map<string, "folder" | "file">()
      for (const { candidate, node, folder } of lookups.findings) {
        if (candidate && node) paths.set(node.real, "file")
        if (candidate && folder) paths.set(folder.node.real, "folder")
      }
      lookups.skillPaths = paths
    }
    return lookups.skillPaths.get(real)
  }

  /** What it shows after these roots, each of which keeps any file that both lead to. */
  foundAfter(earlier: ReadonlyArray<RootScan>): Found {
    const taken = new Set(earlier.flatMap((other) => this.overlapWith(other.lookups)))
    return taken.size === 0
      ? this.found
      : foundOf(
          this.lookups.findings.filter((_, at) => !taken.has(at)),
          this.found.complete
        )
  }

  /** It goes through the shorter of the two, so that a small project costs little beside a large shared root. */
  private overlapWith(theirs: Lookups): ReadonlyArray<number> {
    const own = this.lookups
    const shared =
      own.overlaps.get(theirs) ??
      (own.findings.length <= theirs.findings.length
        ? own.findings.flatMap(({ node }, at) => (node && theirs.positions().has(node) ? [at] : []))
        : theirs.findings.flatMap(({ node }) => (node && own.positions().get(node)) ?? []))
    own.overlaps.set(theirs, shared)
    return shared
  }

  /** The position of the skill that a node is the file or the folder of, if a change there touches nothing else. */
  private positionOf(node: Node): number | undefined {
    const { findings, positions } = this.lookups
    const file = node.isLeaf ? node.children().find((child) => positions().has(child)) : node
    const at = positions().get(file)
    // A link may lead to a file that has been looked at by `lstat`, and a folder that is replaced may be anything now.
    const isAlone =
      findings[at ?? -1]?.alone !== undefined &&
      file?.lstat === undefined &&
      (node === file || node.replacedAt <= this.checkedAt)
    return isAlone ? at : undefined
  }

  /** Reads only the edited skills, if nothing else has changed. Tells whether that was enough. */
  private *swapEdited(walkOf: (pass: Pass) => Walk): Steps<boolean> {
    if (this.dirty.size > MAX_SWAPS) return false
    const positions = new Set(Array.from(this.dirty, (node) => this.positionOf(node)))
    const { checkedAt, lookups } = this
    this.checkedAt = -1
    this.dirty = new Set()
    const walk = walkOf(new Pass(this.ground, this))
    for (const at of positions) {
      const before = lookups.findings[at ?? -1]
      const after = before?.alone && (yield* walk.revisit(before.alone))
      if (at === undefined || before === undefined || after === undefined) return false
      lookups.findings[at] = after
      const saysTheSame = isSameList(before.diagnostics, after.diagnostics, isSameDiagnostic)
      if (saysTheSame && before.candidate === after.candidate) continue
      const candidates = saysTheSame && swapped(this.found.candidates, before.candidate, after.candidate)
      if (candidates) this.found = { ...this.found, candidates }
      else {
        lookups.skillPaths = undefined
        this.found = foundOf(lookups.findings, true)
      }
    }
    this.checkedAt = checkedAt
    return true
  }
}

/** Nothing if the edit may change which copy wins, or which name one has. */
const swapped = (
  candidates: Found["candidates"],
  before: Candidate | undefined,
  after: Candidate | undefined
): Found["candidates"] | undefined => {
  if (!before || !after || before.name !== after.name || aliasOf(before) !== aliasOf(after)) return undefined
  const at = candidates.indexOf(before)
  if (at < 0) return undefined
  const copy = [...candidates]
  copy[at] = after
  return Object.freeze(copy)
}
