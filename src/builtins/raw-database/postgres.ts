/**
 * The `Database` on PostgreSQL: each statement in a session of its own, driven message by message so that it can be
 * cut short.
 * @module
 */

import type { EventEmitter } from "node:events"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Redacted from "effect/Redacted"
import { needs } from "../../peers/versions.js"
import type { InvalidOptions } from "../../skill/SkillError.js"
import { postgresTlsProblemOf } from "../../system/network.js"
import { decodeOptions } from "../../system/options.js"
import { isTooManyConnections } from "../../system/urls.js"
import {
  Database,
  DatabaseUnavailable,
  makeDatabase,
  missingPeer,
  NAME,
  notAQuery,
  PostgresOptions,
  type ResolvedBounds,
  type Rows,
  type Statement,
  StatementFailed,
  StatementRefused,
  StatementTimedOut,
  type Value
} from "./Database.js"

/** The part of a node-postgres connection that a custom query drives. */
interface Wire extends EventEmitter {
  readonly stream: EventEmitter
  parse(message: { text: string }): void
  bind(message: { values: ReadonlyArray<string | Buffer | null> }): void
  describe(message: { type: "P" }): void
  execute(message: { rows: number }): void
  flush(): void
  sync(): void
}

/** The part of a node-postgres client that is used here. */
export interface Client {
  readonly connection: Wire
  query(custom: object): unknown
  end(): Promise<void>
}

interface Column {
  readonly name: string
  readonly dataTypeID: number
}

/** An error from the server has a `severity`. */
interface DriverError extends Error {
  readonly severity?: string
  readonly code?: string
  readonly detail?: string
  readonly hint?: string
}

const OID = { bool: 16, bytea: 17, int8: 20, int2: 21, int4: 23, float4: 700, float8: 701 }
const MAX_RETURNED_ROW_BYTES = 128 * 1024 * 1024
const MAX_ERROR_LENGTH = 2000

/** Every other type stays in the server's own words, which lose no digit and no time zone. */
const toValue = (text: string | null, type: number | undefined): Value => {
  if (text === null) return null
  switch (type) {
    case OID.bool:
      return text === "t"
    case OID.bytea:
      return { base64: Buffer.from(text.slice(2), "hex").toString("base64") }
    case OID.int2:
    case OID.int4:
    case OID.int8:
      return Number.isSafeInteger(Number(text)) ? Number(text) : text
    case OID.float4:
    case OID.float8:
      return Number.isFinite(Number(text)) ? Number(text) : text
    default:
      return text
  }
}

const toParameter = (value: Value): string | Buffer | null =>
  value === null ? null : typeof value === "object" ? Buffer.from(value.base64, "base64") : String(value)

const toFailure = ({ severity, code, message, detail, hint }: DriverError): StatementFailed | DatabaseUnavailable =>
  severity === undefined || severity === "FATAL"
    ? new DatabaseUnavailable({ reason: `the connection was lost (${message}), so check whether a write took effect` })
    : new StatementFailed({
        code,
        reason: [message, detail, hint].filter(Boolean).join("\n").slice(0, MAX_ERROR_LENGTH)
      })

/**
 * Runs a statement by the extended protocol, in which the server refuses a second one. The streams of `@effect/sql`
 * would lose columns that share a name, and take in any number of bytes. The connection may be left mid-result.
 */
const runStatement = (
  client: Client,
  { sql, params, readOnly }: Statement,
  { maxRows, maxResultBytes }: ResolvedBounds
): Effect.Effect<Rows, StatementFailed | StatementRefused | DatabaseUnavailable> =>
  Effect.async((resume) => {
    const wire = client.connection
    const rows: Array<Array<Value>> = []
    let columns: ReadonlyArray<Column> = []
    let truncated: Rows["truncated"] = false
    let [kept, arriving, rowsAffected] = [0, 0, 0]

    const end: typeof resume = (outcome) => {
      wire.stream.off("data", watchSize)
      wire.off("noData", onNoData)
      resume(outcome)
    }
    const finish = (): void =>
      end(
        Effect.succeed({
          columns: columns.map(({ name }) => name),
          rows,
          truncated,
          ...(readOnly ? {} : { rowsAffected })
        })
      )
    // A write must run to its end, so its remaining rows are dropped as they come.
    const cut = (bound: Rows["truncated"]): void => {
      truncated ||= bound
      if (readOnly) finish()
    }
    // The driver would hold a whole row before it showed it. Bytes are twice as long on the wire.
    const watchSize = (chunk: Buffer): void => {
      arriving += chunk.length
      if (readOnly && arriving > 2 * maxResultBytes + 1024 * 1024) cut("maxResultBytes")
      else if (arriving > MAX_RETURNED_ROW_BYTES)
        end(Effect.fail(new StatementFailed({ reason: "it returns a row of over 128 MiB. Return less." })))
    }
    const start = (): void => {
      wire.execute({ rows: readOnly ? maxRows + 1 : 0 })
      wire.sync()
    }
    // COPY, DO, SET and COMMIT return no rows, and a read-only transaction would let them through.
    const onNoData = (): void => (readOnly ? end(Effect.fail(notAQuery())) : start())
    const refuseCopy = (): void =>
      end(Effect.fail(new StatementRefused({ reason: "COPY has no stream here. Use INSERT or SELECT." })))

    client.query({
      submit: () => {
        wire.stream.on("data", watchSize)
        wire.once("noData", onNoData)
        wire.parse({ text: sql })
        wire.bind({ values: params.map(toParameter) })
        wire.describe({ type: "P" })
        wire.flush()
      },
      handleRowDescription: ({ fields }: { fields: ReadonlyArray<Column> }) => {
        columns = fields
        start()
      },
      handleDataRow: ({ fields }: { fields: ReadonlyArray<string | null> }) => {
        arriving = 0
        if (truncated) return
        if (rows.length === maxRows) return cut("maxRows")
        const row = fields.map((text, index) => toValue(text, columns[index]?.dataTypeID))
        kept += Buffer.byteLength(JSON.stringify(row)) + 1
        if (kept > maxResultBytes) cut("maxResultBytes")
        else rows.push(row)
      },
      handleCommandComplete: ({ text }: { text: string }) => {
        rowsAffected = Number(/\d+$/.exec(text)?.[0] ?? 0)
      },
      handlePortalSuspended: () => {},
      handleEmptyQuery: () => end(Effect.fail(new StatementRefused({ reason: "it is empty." }))),
      handleCopyInResponse: refuseCopy,
      handleCopyData: refuseCopy,
      handleError: (error: DriverError) => end(Effect.fail(toFailure(error))),
      handleReadyForQuery: finish
    })
  })

const CONNECT_SECONDS = 10
/** VACUUM, CREATE INDEX CONCURRENTLY and a procedure that commits fail with these inside a transaction. */
const NEEDS_NO_TRANSACTION = ["25001", "2D000"]

/** The server has no connection to spare, so the statement has not been sent. */
class TooManyConnections extends DatabaseUnavailable {}

/** Only the driver's words are kept: its error object may hold the URL. */
const unavailable = ({ cause }: { readonly cause?: unknown }): DatabaseUnavailable => {
  const { message, code }: Partial<DriverError> = cause instanceof Error ? cause : {}
  // The system's own message has the address, where the server's, known by its SQLSTATE, does not.
  const words = code === undefined || /^\d[\dA-Z]{4}$/.test(code) ? message : undefined
  const reason = postgresTlsProblemOf(cause) || words || `the connection failed${code ? ` (${code})` : ""}`
  return isTooManyConnections(cause) ? new TooManyConnections({ reason }) : new DatabaseUnavailable({ reason })
}

/** A connection of its own for each statement, so that no setting, lock or transaction can outlive it. */
const inSession = Effect.fnUntraced(function* (
  url: Redacted.Redacted,
  statement: Statement,
  bounds: ResolvedBounds,
  transaction: "READ ONLY" | "" | undefined
) {
  const PgClient = yield* Effect.tryPromise({
    try: () => import("@effect/sql-pg/PgClient"),
    catch: () => missingPeer(needs("@effect/sql", "@effect/sql-pg"))
  })
  const connectTimeout = Math.min(CONNECT_SECONDS, bounds.timeoutSeconds * 2) * 1000
  const pool = PgClient.layer({ url, connectTimeout, maxConnections: 2, applicationName: "effect-skills" })
  const sql = Context.get(yield* Effect.mapError(Layer.build(pool), unavailable), PgClient.PgClient)
  const connection = yield* Effect.mapError(sql.reserve, unavailable)
  // A reserved connection holds its node-postgres client in this field, which its interface leaves out.
  const client = (connection as unknown as { readonly pg: Client }).pg
  const briefly = (step: Effect.Effect<unknown, unknown>): Effect.Effect<void> =>
    step.pipe(Effect.interruptible, Effect.timeout("2 seconds"), Effect.ignore)
  const close = briefly(Effect.tryPromise(() => client.end()))
  yield* Effect.addFinalizer(() => close)

  const command = (text: string) => Effect.mapError(connection.executeValues(text, []), unavailable)
  const set = transaction === undefined ? "SET" : "SET LOCAL"
  // The server keeps its own clock, in case this process dies.
  yield* command(`${transaction === undefined ? "" : `BEGIN ${transaction};`}
    ${set} statement_timeout = ${Math.ceil(bounds.timeoutSeconds * 1000) + 1000};
    ${set} DateStyle = ISO; ${set} bytea_output = hex`)
  // After a first query, the transaction can no longer be made writable.
  const pid = Number((yield* command("SELECT pg_backend_pid()"))[0]?.[0])
  const stop = briefly(sql`SELECT pg_terminate_backend(${pid})`)

  const result = yield* runStatement(client, statement, bounds).pipe(
    Effect.onInterrupt(() => stop),
    Effect.catchIf(
      (failure) => failure._tag === "StatementFailed" && failure.code === "57014" && /timeout/.test(failure.reason),
      () => new StatementTimedOut({ seconds: bounds.timeoutSeconds })
    )
  )
  // A deferred constraint fails here, and is the statement's failure. A read is never committed.
  if (transaction === "") yield* runStatement(client, { sql: "COMMIT", params: [], readOnly: false }, bounds)
  return result
}, Effect.scoped)

/** A PostgreSQL database. It needs `@effect/sql` and `@effect/sql-pg`, and connects only when a tool is called. */
export const layerPostgres = (options: typeof PostgresOptions.Encoded): Layer.Layer<Database, InvalidOptions> =>
  Layer.effect(
    Database,
    Effect.flatMap(decodeOptions(NAME, PostgresOptions, options), ({ url, ...bounds }) =>
      makeDatabase(
        "postgresql",
        bounds,
        (statement, resolved) =>
          statement.readOnly
            ? inSession(url, statement, resolved, "READ ONLY")
            : Effect.catchIf(
                inSession(url, statement, resolved, ""),
                (failure) => failure._tag === "StatementFailed" && NEEDS_NO_TRANSACTION.includes(failure.code ?? ""),
                () => inSession(url, statement, resolved, undefined)
              ),
        (failure) => failure instanceof TooManyConnections
      )
    )
  )
