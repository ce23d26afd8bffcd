/**
 * Listing a store's skills: one call of its `list`, a walk of the keys, and a read of each file that the walk found.
 * @module
 */
import * as Effect from "effect/Effect"
import { Lru } from "../../internal/Lru.js"
import { makePace } from "../../internal/slices.js"
import type { Diagnostic } from "../../skill/Diagnostic.js"
import { fileTooLarge, withoutMismatch } from "../../skill/file/parse.js"
import { parseSidecar, SIDECAR_PATH, type SidecarPolicy, unreadableSidecar } from "../../skill/file/sidecar.js"
import type { SourceError } from "../../skill/SkillError.js"
import { describeStandIn, MAX_STAND_IN_BYTES, standInOf } from "../../skill/standIns.js"
import { unreadableAt } from "../layout/entries.js"
import { type FileBytes, IS_NO_FILE } from "../layout/FileTree.js"
import { governedBy, isSameDiagnostic, isSameList, type ListedSkill, listedSkill } from "../layout/listedSkill.js"
import { foldersNamedIn, MANIFESTS } from "../layout/manifests.js"
import { inPrecedence, type Place } from "../layout/precedence.js"
import type { Discovery } from "../Provider.js"
import { below, Keys, parentOf, resolve } from "./Keys.js"
import { type Loaded, ParseCache } from "./ParseCache.js"
import { IN_STORE, type Listed, parseOptionsFor, type Source } from "./reader.js"
import type { StoreError } from "./Store.js"
import { type Sighting, type SkillFile, walk } from "./walk.js"

/** How many files a listing reads at a time. */
const READERS = 16

/** A listing reads each skill's whole file. This much is kept, so that search need not ask the store again. */
const KEPT_BYTES = 32 * 1024 * 1024

/** One listing. `discovery` is the same object for as long as it says the same. */
export interface Listing extends Listed {
  readonly discovery: Discovery
}

/** The state of one listing while it is made. */
interface Pass {
  readonly keys: Keys
  readonly failures: Array<StoreError>
  readonly skillFolders: Set<string>
}

interface Finding extends ListedSkill {
  readonly root?: Place
}

const noSkill = (...diagnostics: ReadonlyArray<Diagnostic>): ListedSkill => ({ candidate: undefined, diagnostics })

const copyOf = ({ bytes, size }: FileBytes, maxSize: number): FileBytes => ({
  bytes: bytes.slice(0, size > maxSize ? 0 : size),
  size
})

const isSameDiscovery = (left: Discovery, right: Discovery): boolean =>
  left.complete === right.complete &&
  left.permanent === right.permanent &&
  isSameList(left.candidates, right.candidates) &&
  isSameList(left.diagnostics ?? [], right.diagnostics ?? [], isSameDiagnostic)

export class Lister {
  /** The last listing whose `list` answered. */
  last: Listing | undefined = undefined
  /** Skills' own files, by path, as they were when they were listed. */
  readonly kept = new Lru<Uint8Array>(KEPT_BYTES)

  private readonly skills: ParseCache<ListedSkill>
  private readonly sidecars: ParseCache<SidecarPolicy>
  private readonly manifests: ParseCache<FileBytes>
  private readonly links: ParseCache<FileBytes>
  private readonly governed = new WeakMap<ListedSkill, { readonly policy: string; readonly skill: ListedSkill }>()

  constructor(
    private readonly source: Source,
    private readonly list: Effect.Effect<unknown, StoreError>
  ) {
    const { read, limits } = source
    this.skills = new ParseCache(read, limits.skillFileBytes)
    this.sidecars = new ParseCache(read, limits.frontmatterBytes)
    this.manifests = new ParseCache(read, limits.skillFileBytes)
    this.links = new ParseCache(read, MAX_STAND_IN_BYTES)
  }

  /** Lists the store afresh. Only one may run at a time. */
  readonly run: Effect.Effect<Listing, SourceError> = Effect.gen(this, function* () {
    const keys = yield* Keys.from(yield* this.list, this.source.limits)
    const pass: Pass = { keys, failures: [], skillFolders: new Set() }
    const pace = makePace()
    const findings = yield* Effect.forEach(
      yield* this.sightings(pass),
      (sighting) => Effect.zipRight(pace, this.examine(pass, sighting)),
      { concurrency: READERS }
    )
    const { candidates, diagnostics } = inPrecedence(
      findings.flatMap(({ candidate, root = {} }) => (candidate ? [{ candidate, root }] : [])),
      ({ candidate }) => [this.source.name, ...candidate.locator.split("/")]
    )
    const complete = pass.failures.length === 0
    const discovery = {
      candidates: Object.freeze(candidates),
      diagnostics: [...keys.diagnostics, ...diagnostics, ...findings.flatMap((finding) => finding.diagnostics)],
      complete,
      permanent: !complete && pass.failures.every((failure) => failure._tag === "SkillUnavailable" && failure.permanent)
    }
    for (const cache of [this.skills, this.sidecars, this.manifests, this.links]) cache.sweep()
    const before = this.last?.discovery
    const { skillFolders } = pass
    this.last = { keys, skillFolders, discovery: before && isSameDiscovery(before, discovery) ? before : discovery }
    return this.last
  })

  /** A first walk finds the manifests, so that they are read side by side. Only if there are any does a second heed them. */
  private sightings({ keys, failures }: Pass): Effect.Effect<Array<Sighting>> {
    const { source } = this
    const loaded = new Map<string, Loaded<FileBytes>>()
    const tree = keys.tree(source.name, (path, maxSize) =>
      Effect.gen(this, function* () {
        const file = keys.files.get(path)
        const manifest =
          loaded.get(path) ?? (file && (yield* this.manifests.load(file, (read) => copyOf(read, maxSize))))
        if (manifest !== undefined) loaded.set(path, manifest)
        return manifest?.value ?? (yield* Effect.fail({ isMissing: false, message: manifest?.reason ?? "" }))
      })
    )
    return Effect.gen(function* () {
      const folders: Array<string> = []
      const plain = yield* walk(keys, source, (folder) => {
        folders.push(folder)
        return Effect.succeed([])
      })
      if (folders.length === 0) return plain
      yield* Effect.forEach(
        folders.flatMap((folder) => MANIFESTS.map((path) => below(folder, path))),
        (path) => Effect.ignore(tree.read(path, source.limits.skillFileBytes)),
        { concurrency: READERS, discard: true }
      )
      const sightings = yield* walk(keys, source, (folder) => foldersNamedIn(tree, folder, source.limits))
      for (const path of [...loaded.keys()].sort()) {
        const failure = loaded.get(path)?.failure
        if (failure === undefined) continue
        failures.push(failure)
        sightings.push({ _tag: "Note", diagnostic: unreadableAt(path, failure.reason) })
      }
      return sightings
    })
  }

  private examine(pass: Pass, sighting: Sighting): Effect.Effect<Finding> {
    if (sighting._tag === "Note") return Effect.succeed(noSkill(sighting.diagnostic))
    return sighting._tag === "TextLink" ? this.textLinkAt(pass, sighting.path) : this.skillAt(pass, sighting)
  }

  private skillAt(pass: Pass, found: SkillFile): Effect.Effect<Finding> {
    return Effect.gen(this, function* () {
      const { path, folder, root } = found
      const file = pass.keys.files.get(path)
      if (file === undefined) return noSkill(unreadableAt(path, IS_NO_FILE))
      const variant = `${root.isFixture === true} ${root.plugin ?? ""}`
      const { value, reason, failure } = yield* this.skills.load(file, (read) => this.parse(found, read), variant)
      if (failure !== undefined) pass.failures.push(failure)
      // What cannot be read may be a skill, whose files are then not its parent's.
      if (folder !== undefined && (value?.candidate ?? failure) !== undefined) pass.skillFolders.add(folder)
      const policy = value?.candidate && folder !== undefined ? yield* this.policyIn(pass, folder) : undefined
      const { candidate, diagnostics } = value && policy ? this.govern(value, policy) : (value ?? noSkill())
      return { candidate, root, diagnostics: reason ? [unreadableAt(path, reason), ...diagnostics] : diagnostics }
    })
  }

  private parse({ path, folder, root }: SkillFile, { bytes, size }: FileBytes): ListedSkill {
    const { limits } = this.source
    const file = {
      ...parseOptionsFor(path, this.source),
      root,
      resourceBase: folder === undefined ? undefined : IN_STORE
    }
    // It has all the bytes, unless there are too many.
    const skill = listedSkill(file, bytes, size) ?? noSkill(fileTooLarge(path, limits))
    if (skill.candidate !== undefined) this.kept.set(path, bytes.slice(), size)
    // The top of a store has no name that a skill could match.
    return folder === "" ? { ...skill, diagnostics: withoutMismatch(skill.diagnostics) } : skill
  }

  /** A sidecar that is listed and cannot be read closes its skill, whatever it said before. */
  private policyIn({ keys, failures }: Pass, folder: string): Effect.Effect<SidecarPolicy | undefined> {
    const path = below(folder, SIDECAR_PATH)
    const file = keys.files.get(path)
    if (file === undefined) return Effect.succeed(keys.isFolder(path) ? unreadableSidecar(path, IS_NO_FILE) : undefined)
    return Effect.map(
      this.sidecars.load(file, ({ bytes, size }) => parseSidecar(bytes, path, this.source.limits, size)),
      ({ value, reason, failure }) => {
        if (failure !== undefined) failures.push(failure)
        return reason === undefined ? value : unreadableSidecar(path, reason)
      }
    )
  }

  /** The very same object while the skill and its policy are unchanged. */
  private govern(skill: ListedSkill, given: SidecarPolicy): ListedSkill {
    const [known, policy] = [this.governed.get(skill), JSON.stringify(given)]
    const governed = known?.policy === policy ? known : { policy, skill: governedBy(skill, given) }
    this.governed.set(skill, governed)
    return governed.skill
  }

  /** A file of unknown size is not opened for this, since it may be of any size. */
  private textLinkAt({ keys }: Pass, path: string): Effect.Effect<Finding> {
    const file = keys.files.get(path)
    if (!file?.size) return Effect.succeed(noSkill())
    return Effect.map(
      this.links.load(file, (read) => copyOf(read, MAX_STAND_IN_BYTES)),
      ({ value }) => {
        const standIn = value && standInOf(value.bytes, (target) => keys.isFolder(resolve(parentOf(path), target)))
        return standIn?.kind === "link" ? noSkill(describeStandIn(standIn, { path })) : noSkill()
      }
    )
  }
}
