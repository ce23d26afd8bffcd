/**
 * The service that runs statements for `raw-database`, with its options, errors and bounds.
 * @module
 */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { limitConnections } from "../../system/limiter.js"
import { count, Time } from "../../system/options.js"
import { PostgresUrl } from "../../system/urls.js"

/** The bounds on one call. */
const bounds = {
  /** 200 by default. */
  maxRows: Schema.optional(count(1, 1_000_000)),
  /** The rows of one result, as JSON. 64 KiB by default. */
  maxResultBytes: Schema.optional(count(1, 32 * 1024 * 1024)),
  /** For one statement. 30 seconds by default. */
  timeout: Schema.optional(Time)
}
export type Bounds = Schema.Struct.Type<typeof bounds>

export const PostgresOptions = Schema.Struct({ url: PostgresUrl, ...bounds })
export const SqliteOptions = Schema.Struct({ file: Schema.NonEmptyString, ...bounds })

export const Options = Schema.Struct({
  /** A PostgreSQL URL. */
  url: Schema.optional(PostgresUrl),
  /** A SQLite file that exists. */
  file: Schema.optional(Schema.NonEmptyString),
  ...bounds
}).pipe(Schema.filter(({ url, file }) => (url === undefined) !== (file === undefined) || 'Give either "url" or "file"'))

/** The options of `raw-database`, but for its policy. */
export type Options = typeof Options.Encoded

/** The statement was not run, because this tool does not take it. */
export class StatementRefused extends Schema.TaggedError<StatementRefused>()("StatementRefused", {
  reason: Schema.String
}) {
  override get message(): string {
    return `The statement was not run: ${this.reason}`
  }
}

/** The database rejected the statement. `code` is its SQLSTATE, or SQLite's name for the error. */
export class StatementFailed extends Schema.TaggedError<StatementFailed>()("StatementFailed", {
  reason: Schema.String,
  code: Schema.optional(Schema.String)
}) {
  override get message(): string {
    return `The statement failed${this.code ? ` (${this.code})` : ""}: ${this.reason}`
  }
}

/** The statement ran out of time, and was stopped. */
export class StatementTimedOut extends Schema.TaggedError<StatementTimedOut>()("StatementTimedOut", {
  seconds: Schema.Number
}) {
  override get message(): string {
    return `The statement was stopped after ${this.seconds} seconds. Make it do less, and check the data before you repeat a write.`
  }
}

/** The database or its driver is out of reach. */
export class DatabaseUnavailable extends Schema.TaggedError<DatabaseUnavailable>()("DatabaseUnavailable", {
  reason: Schema.String
}) {
  override get message(): string {
    return `Cannot use the database: ${this.reason}. Tell the user if it goes on.`
  }
}

/** How running a statement can fail. */
export type DatabaseError = StatementRefused | StatementFailed | StatementTimedOut | DatabaseUnavailable

export const notAQuery = (): StatementRefused =>
  new StatementRefused({ reason: "query is read-only, and takes only a statement that returns rows." })

export const missingPeer = (problem: string): DatabaseUnavailable =>
  new DatabaseUnavailable({ reason: `its driver did not load, as ${problem}` })

export const NAME = "raw-database"

/** A parameter or a cell. What JSON cannot hold exactly is a string, and bytes are `{ base64 }`. */
export const Value = Schema.Union(
  Schema.String,
  Schema.JsonNumber,
  Schema.Boolean,
  Schema.Null,
  Schema.Struct({
    base64: Schema.String.pipe(
      Schema.filter((text) => text.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(text), {
        message: () => "must be padded base64",
        jsonSchema: {}
      })
    )
  })
)
export type Value = typeof Value.Type

/** What a statement gave. `truncated` names the bound that cut its rows short. */
export const Rows = Schema.Struct({
  columns: Schema.Array(Schema.String),
  rows: Schema.Array(Schema.Array(Value)),
  truncated: Schema.Literal(false, "maxRows", "maxResultBytes"),
  rowsAffected: Schema.optional(Schema.Number)
})
export type Rows = typeof Rows.Type

/** One statement. With `readOnly`, the backend must see to it that nothing changes. */
export interface Statement {
  readonly sql: string
  readonly params: ReadonlyArray<Value>
  readonly readOnly: boolean
}

/** The backend that the tools of `raw-database` require. */
export class Database extends Context.Tag("effect-skills/raw-database/Database")<
  Database,
  {
    readonly dialect: "postgresql" | "sqlite"
    /** Each statement has a session of its own. */
    readonly run: (statement: Statement) => Effect.Effect<Rows, DatabaseError>
  }
>() {}

export interface ResolvedBounds {
  readonly maxRows: number
  readonly maxResultBytes: number
  readonly timeoutSeconds: number
}

const STATEMENTS_AT_ONCE = 4

/** Puts a driver under the bounds. Interrupting `run` must stop its statement. */
export const makeDatabase = (
  dialect: Database["Type"]["dialect"],
  { maxRows = 200, maxResultBytes = 65_536, timeout = 30_000 }: Bounds,
  run: (statement: Statement, bounds: ResolvedBounds) => Effect.Effect<Rows, DatabaseError>,
  isRefusal: (failure: unknown) => boolean = () => false
): Effect.Effect<Database["Type"]> =>
  Effect.sync(() => {
    const timeoutSeconds = timeout / 1000
    const inTurn = limitConnections({ maximum: STATEMENTS_AT_ONCE, isRefusal })
    return {
      dialect,
      run: (statement) =>
        inTurn(
          Effect.timeoutFail(
            Effect.suspend(() => run(statement, { maxRows, maxResultBytes, timeoutSeconds })),
            {
              duration: timeout,
              onTimeout: () => new StatementTimedOut({ seconds: timeoutSeconds })
            }
          )
        )
    }
  })
