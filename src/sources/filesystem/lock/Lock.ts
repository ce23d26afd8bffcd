/**
 * `skills-lock.json`: its format, which Vercel's `skills` tool shares, and reading it. All that is ours stands under one
 * key of each entry, since that tool drops any other key of the file. docs/team.md has the format in words.
 *
 * It is checked by predicates and not by a Schema, since a first listing waits for every entry.
 * @module
 */
import { dirname, join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { explainProblems } from "../../../internal/problems.js"
import { omissionOf } from "../../../skill/files.js"
import { type Limits, overLimit } from "../../../skill/Limits.js"
import { compareText, validName } from "../../../skill/names.js"
import { foldPath, isAbsolutePath, isHidden, normalizeResourcePath, SKILL_FILE } from "../../../skill/paths.js"
import { parseJsonFile, whyNotRewritable } from "../../../system/json.js"
import { lineageBelow } from "../../../system/paths.js"
import { type Disk, type FileStart, repositoryAt } from "../Disk.js"

const LOCK_FILE = "skills-lock.json"
export const DEFAULT_OUT = ".agents/skills"

/** The lock is missing, unreadable or malformed. It is never read as empty, and never overwritten. */
export class InvalidLock extends Schema.TaggedError<InvalidLock>()("InvalidLock", {
  path: Schema.String,
  /** With the line or the key. */
  reason: Schema.String
}) {
  override get message(): string {
    return `Cannot use the lock ${this.path}: ${this.reason.replace(/\.$/, "")}.`
  }
}

export interface LockedFile {
  readonly digest: string
  /** For a text with Windows line ends: its digest with Unix ones. */
  readonly lfDigest?: string
  readonly executable?: boolean
}

/** By path in the skill. Look one up with `fileAt`, since a path may be `constructor`. */
export type LockedFiles = Readonly<Record<string, LockedFile>>

export const fileAt = (files: LockedFiles, path: string): LockedFile | undefined =>
  Object.hasOwn(files, path) ? files[path] : undefined

/** Our part of an entry. */
export interface Pinned {
  readonly commit?: string | undefined
  /** The entry's `ref` was a tag, which must not move. */
  readonly tag?: boolean | undefined
  /** The skills folder, from the lock's own. */
  readonly out?: string | undefined
  readonly files: LockedFiles
}

/** An entry as it stands in the file. It has its unknown keys too. */
export interface EntryJson {
  readonly source: string
  readonly sourceType: string
  readonly sourceUrl?: string | undefined
  readonly ref?: string | undefined
  readonly skillPath?: string | undefined
  readonly computedHash?: string | undefined
  /** Without it the entry is unverified. */
  readonly effectSkills?: Pinned | undefined
}

export interface LockEntry {
  readonly key: string
  /** Of the skill's folder. */
  readonly name: string
  readonly out: string
  readonly written: EntryJson
}

export interface Lock {
  /** The whole file, with its unknown keys. */
  readonly json: Readonly<Record<string, unknown>>
  /** By `name`. */
  readonly entries: ReadonlyMap<string, LockEntry>
}

export const EMPTY_LOCK: Lock = { json: { version: 1 }, entries: new Map() }

/** The folder for a key. Vercel's tool uses a skill's declared name as the key, whatever it is, and derives a folder. */
export const folderNameOf = (key: string): string | undefined => {
  if (validName(key) === key) return key
  if (key.length > 200 || isAbsolutePath(key) || /\.\.|[\\\p{Cc}]/u.test(key)) return undefined
  const name = key
    .toLowerCase()
    .replace(/[^a-z\d._]+/g, "-")
    .replace(/^[.-]+|[.-]+$/g, "")
  return name === "" || omissionOf(name) !== undefined ? undefined : name
}

const isPlainPath = (path: string): boolean =>
  path === SKILL_FILE ||
  (Either.getOrUndefined(normalizeResourcePath(path)) === path && omissionOf(path)?.reason !== "repository")

export const isNamedForSkills = (out: string): boolean => /(?:^|\/)\.?skills?$/i.test(out)

/** Other tools run what is in their dot folders, as with `.github/workflows`, so only their `skills` may be written. */
export const isOut = (out: string): boolean =>
  out === DEFAULT_OUT ||
  (isPlainPath(out) &&
    !/:|[. ](?:\/|$)/.test(out) &&
    omissionOf(`${out}/`) === undefined &&
    (isNamedForSkills(out) || !out.split("/").some(isHidden)))

export const OUT_RULE =
  'a folder below the lock\'s own, such as ".agents/skills". Within a dot folder, its name must be "skills"'

interface Problem {
  readonly path: ReadonlyArray<string>
  readonly message: string
}

const mustBe = (expected: string, ...path: Array<string>): Problem => ({ path, message: `It must be ${expected}` })

const below = (key: string, problem: Problem | undefined): Problem | undefined =>
  problem && { ...problem, path: [key, ...problem.path] }

const isDigest = (value: unknown): boolean => typeof value === "string" && /^sha256:[\da-f]{64}$/.test(value)
const DIGEST = '"sha256:" and 64 lowercase hex digits'

const isFlag = (value: unknown): boolean => value === undefined || typeof value === "boolean"

export const problemWithFiles = (files: unknown): Problem | undefined => {
  if (!Predicate.isRecord(files) || !Object.hasOwn(files, SKILL_FILE)) return mustBe(`an object with "${SKILL_FILE}"`)
  for (const path in files) {
    const file = files[path]
    if (!isPlainPath(path)) return mustBe('a path inside the skill, with "/" between its names', path)
    if (!Predicate.isRecord(file)) return mustBe("an object", path)
    if (!isDigest(file.digest)) return mustBe(DIGEST, path, "digest")
    if (file.lfDigest !== undefined && !isDigest(file.lfDigest)) return mustBe(DIGEST, path, "lfDigest")
    if (!isFlag(file.executable)) return mustBe("true or false", path, "executable")
  }
  return undefined
}

const problemWithPinned = (pinned: unknown): Problem | undefined => {
  if (!Predicate.isRecord(pinned)) return mustBe("an object")
  const { commit, tag, out, files } = pinned
  if (commit !== undefined && !(typeof commit === "string" && /^(?:[\da-f]{40}|[\da-f]{64})$/.test(commit)))
    return mustBe("the whole id of a commit", "commit")
  if (!isFlag(tag)) return mustBe("true or false", "tag")
  if (out !== undefined && !(typeof out === "string" && isOut(out))) return mustBe(OUT_RULE, "out")
  return below("files", problemWithFiles(files))
}

const OPTIONAL_TEXTS = ["sourceUrl", "ref", "skillPath", "computedHash"]

const problemWithEntry = (entry: unknown): Problem | undefined => {
  if (!Predicate.isRecord(entry)) return mustBe("an object")
  if (typeof entry.source !== "string") return mustBe("text", "source")
  if (typeof entry.sourceType !== "string") return mustBe("text", "sourceType")
  for (const key of OPTIONAL_TEXTS)
    if (entry[key] !== undefined && typeof entry[key] !== "string") return mustBe("text", key)
  if (typeof entry.skillPath === "string" && /^[\\/]|^.:|(?:^|[\\/])\.\.(?:[\\/]|$)|\0/.test(entry.skillPath))
    return mustBe("a path inside the source", "skillPath")
  return entry.effectSkills === undefined ? undefined : below("effectSkills", problemWithPinned(entry.effectSkills))
}

export const entryOf = (key: string, name: string, written: EntryJson): LockEntry => ({
  key,
  name,
  out: written.effectSkills?.out ?? DEFAULT_OUT,
  written
})

const decode = (json: unknown): Either.Either<Lock, Problem> => {
  if (!Predicate.isRecord(json)) return Either.left(mustBe('an object with "version" and "skills"'))
  const { version, skills } = json
  if (version !== 1) return Either.left(mustBe("1. A later format needs a later effect-skills", "version"))
  if (!Predicate.isRecord(skills)) return Either.left(mustBe("an object", "skills"))
  const entries = new Map<string, LockEntry>()
  for (const key in skills) {
    const name = folderNameOf(key)
    if (name === undefined) return Either.left(mustBe("a skill's name, and no path", "skills", key.slice(0, 80)))
    const other = entries.get(name)?.key
    if (other !== undefined) return Either.left(mustBe(`named apart from "${other}"`, "skills", key))
    const problem = problemWithEntry(skills[key])
    if (problem !== undefined) return Either.left({ ...problem, path: ["skills", key, ...problem.path] })
    // Each of its keys has just been checked.
    entries.set(name, entryOf(key, name, skills[key] as EntryJson))
  }
  // A skill would hold the others' folder among its own files.
  const outs = new Set(Array.from(entries.values(), ({ out }) => foldPath(out)))
  const inner = [...outs].find((out) => lineageBelow("", dirname(out)).some((above) => outs.has(above)))
  return inner === undefined
    ? Either.right({ json, entries })
    : Either.left({ path: ["skills"], message: `The folder "${inner}" lies inside another skills folder` })
}

/** The lock, or what is wrong with it and where. */
export const parseLock = (bytes: Uint8Array): Either.Either<Lock, string> => {
  const file = parseJsonFile(bytes, 'The least that it can hold is { "version": 1, "skills": {} }')
  if (Either.isLeft(file)) return Either.left(file.left.reason)
  const problem = whyNotRewritable(file.right)
  return problem === undefined
    ? Either.mapLeft(decode(file.right.json), (each) => explainProblems([each]))
    : Either.left(problem)
}

/** The file's text with these entries: names sorted, two spaces and a final newline, as Vercel's tool writes it. */
export const formatLock = ({ json }: Lock, entries: Iterable<LockEntry>): string => {
  const sorted = [...entries].sort((left, right) => compareText(left.key, right.key))
  const skills = Object.fromEntries(sorted.map(({ key, written }) => [key, written]))
  return `${JSON.stringify({ ...json, skills }, null, 2)}\n`
}

/** The lock's bytes, or nothing if there is no such file. */
export const readLockFile = (
  disk: Disk,
  path: string,
  { indexBytes }: Limits
): Effect.Effect<FileStart | undefined, InvalidLock> =>
  Effect.matchEffect(disk.read(path, indexBytes, indexBytes), {
    onFailure: (failure) =>
      failure.isMissing
        ? Effect.succeed(undefined)
        : new InvalidLock({ path, reason: `It cannot be read, because ${failure.message}` }),
    onSuccess: (file) =>
      file.size > indexBytes
        ? new InvalidLock({ path, reason: overLimit("It", "indexBytes", indexBytes) })
        : Effect.succeed(file)
  })

export const lockIn = (path: string, file: FileStart | undefined): Either.Either<Lock, InvalidLock> =>
  Either.mapLeft(
    file === undefined ? Either.left('It does not exist. "effect-skills add" makes one') : parseLock(file.bytes),
    (reason) => new InvalidLock({ path, reason })
  )

/** The nearest lock from `cwd` up to its repository's root, or else the place for one in `cwd`. */
export const findLock = Effect.fnUntraced(function* (disk: Disk, given: string): Effect.fn.Return<string> {
  const cwd = resolve(given)
  const top = (yield* repositoryAt(disk, cwd)) ?? cwd
  const places = [...lineageBelow(top, cwd), top].map((folder) => join(folder, LOCK_FILE))
  const found = yield* Effect.findFirst(places, (path) => Effect.isSuccess(disk.lstat(path)))
  return Option.getOrElse(found, () => join(cwd, LOCK_FILE))
})
