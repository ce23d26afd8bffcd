import { join } from "node:path"
import type { Candidate } from "../../provider/Provider.js"
import type { Diagnostic } from "../../skill/Diagnostic.js"
import { fileTooLarge, parseSkillHead } from "../../skill/file/parse.js"
import { parseSidecar, SIDECAR_PATH, type SidecarPolicy, underSidecar } from "../../skill/file/sidecar.js"
import type { Limits } from "../../skill/Limits.js"
import { DiskError } from "./Disk.js"
import type { Pass, Steps } from "./Pass.js"
import type { Place } from "./Place.js"
import { type FoundSkill, findReading, replaceReading } from "./Reading.js"
import { reread } from "./reread.js"
import type { Root } from "./roots.js"
import { policyAfter } from "./skillFile.js"

/** A folder or file, by the path that led to it. */
export interface Stop {
  readonly place: Place
  readonly path: string
  readonly name: string
}

/** A file that may be a skill. A flat one has no folder. */
export interface SkillFile extends Stop {
  readonly root: Root
  readonly folder: Stop | undefined
}

const none: ReadonlyArray<Diagnostic> = []

const isProse = ({ code }: Diagnostic): boolean => code === "frontmatter-missing" || code === "description-missing"

const parseSkill = (file: SkillFile, limits: Limits, bytes: Uint8Array, size: number): FoundSkill | undefined => {
  const { path, root, folder } = file
  const name = folder?.name ?? file.name.slice(0, -".md".length)
  const head = parseSkillHead(bytes, bytes.length >= size, { path, folder: name, limits })
  if (folder === undefined && head?.diagnostics.some(isProse)) return { candidate: undefined, diagnostics: none }
  if (size > limits.skillFileBytes) return { candidate: undefined, diagnostics: [fileTooLarge(path, limits)] }
  if (head === undefined) return undefined
  const diagnostics = head.diagnostics.length === 0 ? none : head.diagnostics
  if (head.fields === undefined) return { candidate: undefined, diagnostics }
  // The fields are new and nobody else's, and adding to them costs far less than a copy.
  const candidate: Candidate = Object.assign(head.fields, {
    locator: path,
    path,
    source: root.source,
    rank: root.rank,
    plugin: root.plugin,
    resourceBase: folder && { kind: "directory" as const, path: folder.path }
  })
  return { candidate: Object.freeze(candidate), diagnostics }
}

/** What a skill's file said, if nothing has happened to it since. */
export const keptSkill = (pass: Pass, { place, path, root }: SkillFile): FoundSkill | undefined => {
  const known = findReading(place.skills, path, root)
  return known !== undefined && pass.holdsSince(known.readAt, place.changedAt) ? known.value : undefined
}

/** What a skill's file says now: the very same object for as long as the file is unchanged. */
export function* readSkill(pass: Pass, file: SkillFile, limits: Limits): Steps<FoundSkill | DiskError> {
  const { place, path, root } = file
  const known = findReading(place.skills, path, root)
  const reading = yield* reread(pass, place, known, {
    path,
    root,
    maxSize: limits.skillFileBytes,
    parse: (bytes, size) => parseSkill(file, limits, bytes, size)
  })
  place.skills = replaceReading(place.skills, known, reading)
  return reading instanceof DiskError ? reading : reading.value
}

function* readPolicy(pass: Pass, folder: Stop, root: Root, limits: Limits): Steps<SidecarPolicy | DiskError> {
  const path = join(folder.path, SIDECAR_PATH)
  const target = yield* pass.follow(SIDECAR_PATH, folder.place)
  if (target instanceof DiskError) return target
  const { place } = target
  const known = findReading(place.sidecars, path, root)
  if (known !== undefined && pass.holdsSince(known.readAt, place.changedAt)) return known.value
  const maxSize = limits.frontmatterBytes
  const reading = yield* reread(pass, place, known, {
    path,
    root,
    maxSize,
    parse: (bytes, size) =>
      bytes.length < size && size <= maxSize ? undefined : parseSidecar(bytes, path, limits, size)
  })
  place.sidecars = replaceReading(place.sidecars, known, reading)
  return reading instanceof DiskError ? reading : reading.value
}

/** The skill under the sidecar in its folder, if there is one: the very same object while both files are unchanged. */
export function* withSidecar(
  pass: Pass,
  skill: FoundSkill,
  folder: Stop,
  root: Root,
  limits: Limits
): Steps<FoundSkill> {
  const { candidate, governed } = skill
  if (candidate === undefined) return skill
  const read = yield* readPolicy(pass, folder, root, limits)
  const cause = read instanceof DiskError ? read.code : read
  if (governed?.cause === cause) return governed
  const policy = read instanceof DiskError ? policyAfter(join(folder.path, SIDECAR_PATH), read) : read
  if (policy === undefined) return skill
  skill.governed = {
    cause,
    candidate: Object.freeze({ ...underSidecar(candidate, policy) }),
    diagnostics: [...skill.diagnostics, ...policy.diagnostics]
  }
  return skill.governed
}
