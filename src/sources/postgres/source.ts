import { chunksOf } from "effect/Array"
import * as Effect from "effect/Effect"
import { exportsOf } from "../../service/exports.js"
import type { Skills } from "../../service/Skills.js"
import { type Diagnostic, warning } from "../../skill/Diagnostic.js"
import { type Limits, resolveLimits } from "../../skill/Limits.js"
import { type Bundle, type BundleError, readBundle } from "./bundle.js"
import { PublishRefused } from "./errors.js"
import { outsideTransaction } from "./pool.js"
import type { Contents } from "./store.js"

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
