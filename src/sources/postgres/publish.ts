/**
 * Publishing a service's skills as the next release of a namespace, in one transaction.
 * @module
 */

import type { SqlError } from "@effect/sql/SqlError"
import { chunksOf } from "effect/Array"
import * as Effect from "effect/Effect"
import { checkKnownOptions, keysOnly } from "../../internal/options.js"
import { SkillService } from "../../service/SkillService.js"
import type { Diagnostic } from "../../skill/Diagnostic.js"
import type { InvalidOptions } from "../../skill/SkillError.js"
import type { DatabaseError, PublishRefused } from "./errors.js"
import { requireFormat, write } from "./format.js"
import { checkAuthor, checkNamespace } from "./options.js"
import type { Pool } from "./pool.js"
import { SkillDatabase } from "./SkillDatabase.js"
import { type Bundle, type Contents, READERS, readSource, type Source, type SourceOptions } from "./source.js"
import {
  addSkills,
  contentsAt,
  type Difference,
  type Draft,
  differenceOf,
  isSame,
  newestNumber,
  seal
} from "./store.js"

/** Where to publish, and on what terms. */
export interface PublishOptions extends SourceOptions {
  /** `default` unless given. */
  readonly namespace?: string | undefined
  /** Reads and compares, and writes nothing. */
  readonly dryRun?: boolean | undefined
  /** Who made the release, for its history. */
  readonly author?: string | undefined
}

/** What a publish did, or would do. */
export interface Published extends Difference {
  readonly namespace: string
  /** The release that it made. There is none after a dry run, or if nothing differed. */
  readonly release: number | undefined
  /** The files that the database did not have yet. */
  readonly sent: { readonly files: number; readonly bytes: number }
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

const BATCH_SKILLS = 1000
const BATCH_BYTES = 8 * 1024 * 1024
const nothingSent = { files: 0, bytes: 0 }

const upload = Effect.fnUntraced(function* (
  draft: Draft,
  source: Source,
  names: ReadonlyArray<string>,
  onProgress: PublishOptions["onProgress"]
): Effect.fn.Return<Published["sent"], SqlError | PublishRefused> {
  const sent = { ...nothingSent }
  const batch: Array<Bundle> = []
  let batchBytes = 0
  let done = 0
  for (const group of chunksOf(names, READERS)) {
    for (const bundle of yield* source.bundles(group)) {
      batch.push(bundle)
      batchBytes += bundle.bytes
      done++
      if (batch.length < BATCH_SKILLS && batchBytes < BATCH_BYTES && done < names.length) continue
      for (const { content } of yield* addSkills(draft, batch.splice(0))) {
        sent.files++
        sent.bytes += content.length
      }
      batchBytes = 0
      if (onProgress) yield* onProgress(done, names.length, "write")
    }
  }
  return sent
})

/** What the namespace holds now, for a role that can only read. */
const presentContents = (pool: Pool, namespace: string): Effect.Effect<Contents, DatabaseError> =>
  requireFormat(pool).pipe(
    Effect.zipRight(
      pool.use((sql) => Effect.flatMap(newestNumber(sql, namespace), (number) => contentsAt(sql, namespace, number)))
    ),
    Effect.catchIf(
      ({ reason }) => reason === "unmigrated",
      () => Effect.succeed(new Map<string, string>())
    )
  )

/** Makes a namespace hold exactly the skills of the `SkillService` in context, as one release. It migrates first. */
export const publish = Effect.fn("Postgres.publish")(function* (
  options: PublishOptions = {}
): Effect.fn.Return<Published, PublishRefused | InvalidOptions | DatabaseError, SkillService | SkillDatabase> {
  // A misspelt `dryRun` or `namespace` would overwrite what the host meant to leave alone.
  checkKnownOptions(
    "publish",
    options,
    keysOnly("namespace", "author", "dryRun", "allowEmpty", "allowIncomplete", "cwd", "limits", "onProgress")
  )
  const namespace = yield* checkNamespace(options.namespace)
  const author = yield* checkAuthor(options.author)
  const { pool } = yield* SkillDatabase
  // A wrong password should not cost a whole reading of the source first.
  yield* Effect.catchIf(
    requireFormat(pool),
    ({ reason }) => reason === "unmigrated",
    () => Effect.void
  )
  const source = yield* readSource(yield* SkillService, options)
  const noRelease = { namespace, release: undefined, sent: nothingSent, diagnostics: source.diagnostics }
  if (options.dryRun) return { ...noRelease, ...differenceOf(yield* presentContents(pool, namespace), source.contents) }

  return yield* write(
    pool,
    { migrate: true },
    Effect.fnUntraced(function* (sql): Effect.fn.Return<Published, SqlError | PublishRefused | DatabaseError> {
      const newest = yield* newestNumber(sql, namespace)
      const before = yield* contentsAt(sql, namespace, newest)
      const difference = differenceOf(before, source.contents)
      if (newest > 0 && isSame(difference)) return { ...noRelease, ...difference }
      const draft = { sql, namespace, number: newest + 1, author }
      const sent = yield* upload(draft, source, [...difference.added, ...difference.changed], options.onProgress)
      yield* seal(draft, before, difference, null)
      return { ...noRelease, ...difference, release: draft.number, sent }
    })
  )
})
