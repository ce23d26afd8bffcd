import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Redacted from "effect/Redacted"
import type { InvalidOptions } from "../../skill/SkillError.js"
import { decodeOptions } from "../../system/options.js"
import { isTooManyConnections } from "../../system/urls.js"
import { Database, makeDatabase, NAME, type ResolvedBounds, type Statement } from "./Database.js"
import { DatabaseUnavailable, missingPeer, StatementTimedOut } from "./errors.js"
import { PostgresOptions } from "./options.js"
import { type Client, type DriverError, runStatement } from "./postgresStatement.js"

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
  const reason = words || `the connection failed${code ? ` (${code})` : ""}`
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
    catch: () => missingPeer("@effect/sql @effect/sql-pg")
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
