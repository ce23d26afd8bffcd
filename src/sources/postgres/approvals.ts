/**
 * An `ApprovalStore` that all processes on a database share. A request holds a call's arguments, and whoever can write
 * a record can grant a call, so the table has a schema of its own, to which the skills' roles have no right.
 * @module
 */

import type { SqlError } from "@effect/sql/SqlError"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import {
  ApprovalStore,
  PENDING_PREFIX,
  type PendingFilter,
  type StoresApprovals,
  tenantsOf
} from "../../security/ApprovalStore.js"
import { exceedsBytes } from "../../skill/Limits.js"
import type { ApprovalRequest } from "../../skill/ToolError.js"
import { hexDigestOf } from "../../system/digest.js"
import { decodeOptions } from "../../system/options.js"
import { DatabaseError, isMissingTable } from "./errors.js"
import { ensureSchema, transaction } from "./format.js"
import { Label } from "./options.js"
import type { Pool, Sql } from "./pool.js"
import { SkillDatabase } from "./SkillDatabase.js"

const SCHEMA = "effect_skills_approvals"

/** `value` is a JSON string, which can spell NUL and lone surrogates. Only a pending request has `labels`. */
const TABLE = `
  CREATE TABLE effect_skills_approvals.records (
    key text COLLATE "C" PRIMARY KEY,
    value json NOT NULL,
    bytes integer NOT NULL,
    expires_at double precision NOT NULL,
    labels text[]
  );
  CREATE INDEX records_by_expiry ON effect_skills_approvals.records (expires_at);
  CREATE INDEX records_by_label ON effect_skills_approvals.records USING gin (labels) WHERE labels IS NOT NULL`

/** "grants" in ASCII. It is not the writers' lock, so that no approval waits for a publish. */
const TABLE_LOCK = 0x6772616e7473

/** Of one record, and of all that one `pending` gives. */
const MAX_BYTES = 128 * 1024 * 1024

/** Each `put` adds one row and deletes up to this many, so expired rows go faster than they come. */
const SWEPT_ROWS = 32

/** The label of a request that was stored without saying whose it is. Every filter finds it. */
const UNKNOWN = "unknown"

const ApprovalRecord = Schema.Struct({ key: Label, value: Schema.String, expiresAt: Schema.NonNaN })
const isKey = Schema.is(Label)

/** A digest, since users' text may be too long for an index, or hold what PostgreSQL cannot. */
const labelOf = (kind: keyof PendingFilter, text: string): string => hexDigestOf(JSON.stringify([kind, text]))

const labelsOf = (tenants: ReadonlyArray<string>, caller: string | undefined): Array<string> => [
  ...tenants.map((tenant) => labelOf("tenant", tenant)),
  ...(caller === undefined ? [] : [labelOf("caller", caller)])
]

const labelsFor = (key: string, request: ApprovalRequest | undefined): Array<string> | null => {
  if (!key.startsWith(PENDING_PREFIX)) return null
  return request === undefined ? [UNKNOWN] : labelsOf(tenantsOf(request), request.caller)
}

const overLimit = (subject: string, cure: string): DatabaseError =>
  new DatabaseError({ reason: "failed", message: `${subject} over the approval store's limit of 128 MiB. ${cure}` })

const makeTable = Effect.fnUntraced(function* (sql: Sql): Effect.fn.Return<void, SqlError> {
  yield* sql`SELECT pg_advisory_xact_lock(${TABLE_LOCK}::bigint)`
  yield* ensureSchema(sql, SCHEMA)
  const tables = yield* sql`SELECT FROM pg_tables WHERE schemaname = ${SCHEMA} AND tablename = 'records'`
  if (tables.length === 0) yield* sql.unsafe(TABLE)
})

/** One transaction. The first to find no table makes it. */
const onTable = <A>(
  pool: Pool,
  work: (sql: Sql, now: number) => Effect.Effect<A, SqlError>
): Effect.Effect<A, DatabaseError> =>
  pool.use((sql) => {
    const attempt = transaction(
      sql,
      Effect.flatMap(Clock.currentTimeMillis, (now) => work(sql, now))
    )
    return Effect.catchIf(
      attempt,
      ({ cause }) => isMissingTable(cause),
      () => Effect.zipRight(transaction(sql, makeTable(sql)), attempt)
    )
  })

/**
 * It waits for no row, and so cannot deadlock. A row must have expired by the server's clock too, or one process
 * whose clock is ahead would delete the requests of all.
 */
const sweep = (sql: Sql, now: number): Effect.Effect<unknown, SqlError> => sql`
  DELETE FROM effect_skills_approvals.records WHERE key = ANY (ARRAY(
    SELECT key FROM effect_skills_approvals.records
    WHERE expires_at <= least(${now}::float8, extract(epoch FROM now())::float8 * 1000)
    ORDER BY expires_at LIMIT ${SWEPT_ROWS} FOR UPDATE SKIP LOCKED))`

export const makeApprovalStore = (
  pool: Pool
): StoresApprovals & { readonly pending: NonNullable<StoresApprovals["pending"]> } => ({
  put: Effect.fnUntraced(function* (key, value, expiresAt, request) {
    yield* decodeOptions("an approval's record", ApprovalRecord, { key, value, expiresAt })
    const json = JSON.stringify(value)
    if (exceedsBytes(json, MAX_BYTES)) return yield* overLimit("The request is", "Call with smaller arguments.")
    yield* onTable(pool, (sql, now) =>
      Effect.zipRight(
        sql`
          INSERT INTO effect_skills_approvals.records (key, value, bytes, expires_at, labels)
          VALUES (${key}, ${json}::json, ${Buffer.byteLength(json)}, ${expiresAt}, ${labelsFor(key, request)}::text[])
          ON CONFLICT (key) DO UPDATE SET
            value = excluded.value, bytes = excluded.bytes, expires_at = excluded.expires_at, labels = excluded.labels`,
        sweep(sql, now)
      )
    )
  }),

  take: Effect.fnUntraced(function* (key) {
    if (!isKey(key)) return undefined
    const [row] = yield* onTable(
      pool,
      (sql, now) => sql<{ value: string | null }>`
        DELETE FROM effect_skills_approvals.records WHERE key = ${key}
        RETURNING CASE WHEN expires_at > ${now} THEN value END AS value`
    )
    return row?.value ?? undefined
  }),

  pending: Effect.fnUntraced(function* ({ tenant, caller }) {
    const wanted = labelsOf(tenant === undefined ? [] : [tenant], caller)
    const rows = yield* onTable(
      pool,
      (sql, now) => sql<{ value: string | null }>`
        SELECT CASE WHEN sum(bytes) OVER () <= ${MAX_BYTES} THEN value END AS value
        FROM effect_skills_approvals.records
        WHERE (labels @> ${wanted}::text[] OR labels @> ${[UNKNOWN]}::text[]) AND expires_at > ${now}
        ORDER BY expires_at, key`
    )
    if (rows[0]?.value === null)
      return yield* overLimit("The pending requests are together", "Ask for those of one tenant or caller.")
    return rows.flatMap(({ value }) => value ?? [])
  })
})

/** Keeps approvals in the schema `effect_skills_approvals` of the shared database. It makes its table on first use. */
export const layerApprovalStore: Layer.Layer<ApprovalStore, never, SkillDatabase> = Layer.effect(
  ApprovalStore,
  Effect.map(SkillDatabase, ({ pool }) => makeApprovalStore(pool))
)
