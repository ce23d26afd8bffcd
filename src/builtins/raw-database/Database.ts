import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { limitConnections } from "../../system/limiter.js"
import { type DatabaseError, StatementTimedOut } from "./errors.js"
import type { Bounds } from "./options.js"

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
