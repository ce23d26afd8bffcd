import * as Schema from "effect/Schema"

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

export const missingPeer = (packages: string): DatabaseUnavailable =>
  new DatabaseUnavailable({ reason: `its driver did not load. The host must run "npm install ${packages}"` })
