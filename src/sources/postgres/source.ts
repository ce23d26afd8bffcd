/**
 * What is to be published: each of a service's skills, read whole, checked and bundled before the database is touched.
 * @module
 */

import { chunksOf } from "effect/Array"
import * as Effect from "effect/Effect"
import { isStricter } from "../../service/Entry.js"
import { exportsOf, openExport, whyNotExported } from "../../service/exports.js"
import type { Lookup, Skills } from "../../service/Skills.js"
import { type Diagnostic, warning } from "../../skill/Diagnostic.js"
import { readSkillFile } from "../../skill/file/parse.js"
import { type Limits, resolveLimits } from "../../skill/Limits.js"
import { SKILL_FILE } from "../../skill/paths.js"
import type { SkillDefinition } from "../../skill/Skill.js"
import { InvalidSkill, LimitExceeded, type ListResourcesError, type ReadResourceError } from "../../skill/SkillError.js"
import type { ApprovalError } from "../../skill/ToolError.js"
import { readWholeSkill, type WholeFile } from "../../skill/wholeSkill.js"
import { hexDigestOf } from "../../system/digest.js"
import { PublishRefused } from "./errors.js"
import { outsideTransaction } from "./pool.js"

export interface BundledFile {
  readonly path: string
  readonly digest: string
  readonly executable: boolean
  readonly content: Uint8Array
}

/** One version of a skill, as it is stored. `digest` covers its fields and all of its files. */
export interface Bundle {
  readonly name: string
  readonly digest: string
  /** JSON, which spells NUL and lone surrogates in a way that PostgreSQL can hold. */
  readonly fields: string
  readonly files: ReadonlyArray<BundledFile>
  readonly bytes: number
  /** On the files that were left out. */
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

type BundleError = ListResourcesError | ReadResourceError | ApprovalError

/** A path is part of an index key, which PostgreSQL limits. */
const MAX_PATH_BYTES = 2000

const unlessEmpty = (map: object): object | undefined => (Object.keys(map).length > 0 ? map : undefined)

/** What the skill says of itself, less the defaults. Where it was found, and what its host allowed, stay behind. */
const fieldsOf = (skill: SkillDefinition): string =>
  JSON.stringify({
    name: skill.name,
    description: skill.description,
    whenToUse: skill.whenToUse,
    whenNotToUse: skill.whenNotToUse,
    category: skill.category === "raw" ? "raw" : undefined,
    modelInvocable: skill.modelInvocable ? undefined : false,
    userInvocable: skill.userInvocable ? undefined : false,
    allowedTools: skill.allowedTools,
    argumentHint: skill.argumentHint,
    version: skill.version,
    tags: skill.tags,
    license: skill.license,
    compatibility: skill.compatibility,
    plugin: skill.plugin,
    metadata: unlessEmpty(skill.metadata),
    frontmatter: unlessEmpty(skill.frontmatter)
  })

/** Reads all of a skill that may be published. */
const readBundle = Effect.fnUntraced(function* (
  skills: Skills,
  name: string,
  lookup: Pick<Lookup, "cwd">,
  limits: Limits
): Effect.fn.Return<Bundle, BundleError> {
  const invalid = (reason: string): InvalidSkill => new InvalidSkill({ skill: name, reason })
  const { skill, files: source, omissions } = yield* openExport(skills, name, lookup.cwd)
  const refusal = whyNotExported(skill)
  if (refusal !== undefined) return yield* invalid(refusal)
  const fields = yield* Effect.try({ try: () => fieldsOf(skill), catch: () => invalid("its metadata is not JSON") })
  const bundleFile = Effect.fnUntraced(function* (file: WholeFile): Effect.fn.Return<BundledFile, BundleError> {
    const { path, content } = file
    if (/\p{Cs}/u.test(path) || Buffer.byteLength(path) > MAX_PATH_BYTES)
      return yield* invalid(`the path "${path.slice(0, 80)}" is not well-formed Unicode of at most 2,000 bytes`)
    if (path === SKILL_FILE) {
      const own = yield* readSkillFile(content, { path: skill.path ?? path, folder: name, limits })
      // Readers go by the fields, which were read a moment before the file.
      if (isStricter(own, skill)) return yield* invalid(`its ${SKILL_FILE} is more restricted than its source said`)
    } else if (content.length > limits.resourceBytes)
      return yield* new LimitExceeded({
        subject: `The file "${path}" of skill "${name}"`,
        limit: "resourceBytes",
        maximum: limits.resourceBytes
      })
    return { ...file, digest: hexDigestOf(content) }
  })
  const files = yield* readWholeSkill(source, name, limits, bundleFile)
  const bytes = files.reduce((sum, { content }) => sum + content.length, fields.length)
  const manifest = files.map(({ path, digest, executable }) => [path, digest, executable])
  return {
    name,
    fields,
    bytes,
    files,
    diagnostics: omissions(),
    digest: hexDigestOf(`${fields}\n${JSON.stringify(manifest)}`)
  }
})

/** What to read, and how much to put up with. */
export interface SourceOptions {
  readonly cwd?: string | undefined
  /** Publishes a source with no skills, which empties the namespace. */
  readonly allowEmpty?: boolean | undefined
  /** Publishes what the source lists although it skipped a skill or lacks a provider. Those skills are removed. */
  readonly allowIncomplete?: boolean | undefined
  readonly limits?: Partial<Limits> | undefined
  /** Every skill is first read. Those that differ are then written. */
  readonly onProgress?: ((done: number, total: number, phase: "read" | "write") => Effect.Effect<void>) | undefined
}

/** Each skill's digest, by its name. */
export type Contents = ReadonlyMap<string, string>

/** A source that has been read through and found fit to publish. */
export interface Source {
  readonly contents: Contents
  readonly diagnostics: ReadonlyArray<Diagnostic>
  /** The very versions that `contents` names. */
  readonly bundles: (names: ReadonlyArray<string>) => Effect.Effect<ReadonlyArray<Bundle>, PublishRefused>
}

/** How many skills are read at once. */
export const READERS = 8
/** Skills are kept up to this size in all, and the rest read again if they are needed. */
const KEPT_BYTES = 32 * 1024 * 1024

const problemOf = ({ path, line, message }: Diagnostic): string =>
  path === undefined ? message : `${path}${line === undefined ? "" : `:${line}`}: ${message}`

const refusal = (name: string, failure: BundleError): PublishRefused =>
  new PublishRefused({
    reason: failure._tag === "SkillUnavailable" || failure._tag === "SkillAccessDenied" ? "incomplete" : "invalid",
    problems: [`${name}: ${failure.message}`]
  })

const chooseSkills = Effect.fnUntraced(function* (skills: Skills, options: SourceOptions) {
  const snapshot = yield* skills.snapshot({ cwd: options.cwd })
  const { skills: plain, withTools, diagnostics, gaps: errors } = exportsOf(snapshot)
  if (!options.allowIncomplete && (errors.length > 0 || !snapshot.complete)) {
    const isWhole = snapshot.complete && errors.every(({ severity }) => severity === "error")
    return yield* new PublishRefused({ reason: isWhole ? "invalid" : "incomplete", problems: errors.map(problemOf) })
  }

  const skipped = withTools.map(({ name }) =>
    warning("tools-not-published", `"${name}" has tools, which are code, so it is not published.`)
  )
  if (plain.length === 0 && !options.allowEmpty)
    return yield* new PublishRefused({
      reason: "empty",
      problems: [...diagnostics.filter(({ code }) => code === "not-exported"), ...skipped].map(problemOf)
    })
  return { names: plain.map(({ name }) => name), diagnostics: [...diagnostics, ...skipped] }
})

/** Reads and checks every skill before the database is touched. */
export const readSource = Effect.fnUntraced(function* (
  skills: Skills,
  options: SourceOptions
): Effect.fn.Return<Source, PublishRefused> {
  const limits = resolveLimits(options.limits)
  const read = (name: string): Effect.Effect<Bundle, PublishRefused> =>
    readBundle(skills, name, { cwd: options.cwd }, limits).pipe(
      Effect.mapError((failure) => refusal(name, failure)),
      Effect.withTracerEnabled(false),
      outsideTransaction
    )
  const { names, diagnostics } = yield* chooseSkills(skills, options)
  const contents = new Map<string, string>()
  const kept = new Map<string, Bundle>()
  let bytes = 0
  for (const group of chunksOf(names, READERS)) {
    for (const bundle of yield* Effect.forEach(group, read, { concurrency: READERS })) {
      contents.set(bundle.name, bundle.digest)
      for (const each of bundle.diagnostics) diagnostics.push(each)
      bytes += bundle.bytes
      if (bytes <= KEPT_BYTES) kept.set(bundle.name, bundle)
    }
    if (options.onProgress) yield* options.onProgress(contents.size, names.length, "read")
  }

  const again = (name: string): Effect.Effect<Bundle, PublishRefused> =>
    Effect.filterOrFail(
      Effect.orElse(Effect.fromNullable(kept.get(name)), () => read(name)),
      ({ digest }) => digest === contents.get(name),
      () => new PublishRefused({ reason: "changed", problems: [`${name}: publish again once it is at rest.`] })
    )
  return { contents, diagnostics, bundles: (wanted) => Effect.forEach(wanted, again, { concurrency: READERS }) }
})
