/**
 * The `Database` on SQLite: each statement is checked as text, and then run by libsql in a process that can be killed.
 * @module
 */

import { execFile } from "node:child_process"
import { pathToFileURL } from "node:url"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import type { InvalidOptions } from "../../skill/SkillError.js"
import { CHILD_CWD } from "../../system/isolated.js"
import { locatePeer } from "../../system/locatePeer.js"
import { decodeOptions } from "../../system/options.js"
import {
  Database,
  type DatabaseError,
  DatabaseUnavailable,
  makeDatabase,
  missingPeer,
  NAME,
  notAQuery,
  type ResolvedBounds,
  Rows,
  SqliteOptions,
  type Statement,
  StatementFailed,
  StatementRefused
} from "./Database.js"

/**
 * libsql builds these in. They read and write the host's files, run SQL from a string or take a pointer, even on a
 * read-only connection. SQLite keeps them out of views and triggers, so a statement must spell one out to use it.
 * The whole text is searched, so that no quoting can hide one.
 */
const OUTSIDE_THE_DATABASE = /\b(?:readfile|writefile|fsdir|sha3_query|fts3_tokenizer|load_extension)\b/i

// A doubled quote reads as two tokens side by side, which changes nothing here.
const TOKEN =
  /--[^\n]*|\/\*[\s\S]*?(?:\*\/|$)|'[^']*'?|"[^"]*"?|`[^`]*`?|\[[^\]]*\]?|\?\d*|[:@#]?[\w$\u0080-\ufefe\uff00-\uffff]+|\S/g

const tokensOf = (sql: string): Array<string> =>
  (sql.toLowerCase().match(TOKEN) ?? []).filter((token) => !/^(?:--|\/\*)/.test(token))

/** The index of the semicolon that ends the first statement. A trigger's body has semicolons of its own. */
const endOfFirst = (tokens: ReadonlyArray<string>): number =>
  /^create (?:temp |temporary )?trigger\b/.test(tokens.slice(0, 3).join(" "))
    ? tokens.findIndex((token, at) => token === ";" && tokens[at - 1] === "end" && tokens[at - 2] === ";")
    : tokens.indexOf(";")

/** Why a statement must not go to libsql, which would drop a second one and bind NULL for a missing value. */
const problemWithStatement = ({ sql, params }: Statement): string | undefined => {
  const outside = OUTSIDE_THE_DATABASE.exec(sql)?.[0]
  if (outside) return `"${outside}" reaches outside the database. If you mean the word as text, pass it in params.`
  const tokens = tokensOf(sql)
  if (tokens.every((token) => token === ";")) return "it is empty."
  const end = endOfFirst(tokens)
  if (end >= 0 && tokens.slice(end).some((token) => token !== ";")) return "send one statement in each call."
  if (tokens[0] === "attach" || (tokens[0] === "vacuum" && tokens.includes("into")))
    return "ATTACH and VACUUM INTO reach outside the database."
  if (tokens.some((token) => /^[$:@#]/.test(token))) return "write placeholders as ? or ?1, ?2 in SQLite."
  const wanted = tokens
    .filter((token) => token.startsWith("?"))
    .reduce((highest, token) => (token === "?" ? highest + 1 : Math.max(highest, Number(token.slice(1)))), 0)
  return wanted === params.length ? undefined : `it has ${wanted} placeholders, and params has ${params.length} values.`
}

/**
 * Runs one statement in a process of its own, since only a signal stops libsql mid-query. It reads a request from
 * stdin and writes a reply to stdout. It is text, so that it needs no file beside a bundle.
 */
const sqliteProgram = `
const { driver, uri, sql, params, readOnly, maxRows, maxResultBytes, timeoutSeconds } =
  JSON.parse(require("node:fs").readFileSync(0, "utf8"))

// In case the parent dies first.
new (require("node:worker_threads").Worker)(
  "setTimeout(() => process.kill(process.pid, 'SIGKILL'), " + (timeoutSeconds + 5) * 1000 + ")",
  { eval: true }
).unref()

const toParameter = (value) => {
  if (typeof value === "boolean" || Number.isSafeInteger(value)) return BigInt(value)
  return value !== null && typeof value === "object" ? Buffer.from(value.base64, "base64") : value
}

const toValue = (cell) => {
  if (typeof cell === "bigint") return Number.isSafeInteger(Number(cell)) ? Number(cell) : String(cell)
  if (typeof cell === "number") return Number.isFinite(cell) ? cell : String(cell)
  return cell !== null && typeof cell === "object" ? { base64: Buffer.from(cell).toString("base64") } : cell
}

const read = (statement) => {
  const result = { columns: statement.columns().map(({ name }) => name), rows: [], truncated: false }
  let kept = 0
  for (const cells of statement.raw().safeIntegers().iterate(params.map(toParameter))) {
    if (result.rows.length === maxRows) result.truncated ||= "maxRows"
    if (cells.some((cell) => cell?.length > maxResultBytes)) result.truncated ||= "maxResultBytes"
    if (!result.truncated) {
      const row = cells.map(toValue)
      kept += Buffer.byteLength(JSON.stringify(row)) + 1
      if (kept > maxResultBytes) result.truncated = "maxResultBytes"
      else result.rows.push(row)
    }
    // A write commits only once its last row has been read.
    if (result.truncated && readOnly) break
  }
  return result
}

let database
const run = () => {
  database = new (require(driver))(uri + (readOnly ? "?mode=ro" : "?mode=rw"))
  database.exec("PRAGMA busy_timeout = " + Math.ceil(timeoutSeconds * 1000))
  database.exec("PRAGMA hard_heap_limit = 536870912")
  if (readOnly) database.exec("PRAGMA query_only = ON")
  const statement = database.prepare(sql)
  // ATTACH and VACUUM INTO return no rows, and would make files even now.
  if (readOnly) return statement.reader ? read(statement) : { failure: "refused", reason: "" }
  let result = { columns: [], rows: [], truncated: false }
  if (statement.reader) result = read(statement)
  else statement.run(params.map(toParameter))
  return { ...result, rowsAffected: database.prepare("SELECT changes()").raw().get([])[0] }
}

let reply
try {
  reply = run()
} catch ({ message, code }) {
  reply = { failure: database ? "failed" : "unopened", reason: message.slice(0, 2000), code }
}
process.stdout.write(JSON.stringify(reply))
`

const Failure = Schema.Struct({
  failure: Schema.Literal("refused", "failed", "unopened"),
  reason: Schema.String,
  code: Schema.optional(Schema.String)
})
const decodeReply = Schema.decodeUnknown(Schema.parseJson(Schema.Union(Failure, Rows)))

const crashed = (stderr: string): StatementFailed =>
  new StatementFailed({
    reason: stderr.includes("Utf8Error")
      ? "a text value is not valid UTF-8. Read it with CAST(column AS BLOB)."
      : "SQLite stopped without an answer, perhaps for lack of memory. Make the statement do less."
  })

/** An interruption kills the process, and waits until it has let go of the file. */
const inProcess = (request: object): Effect.Effect<string, StatementFailed> =>
  Effect.async((resume) => {
    const child = execFile(
      process.execPath,
      ["--input-type=commonjs", "--eval", sqliteProgram],
      { cwd: CHILD_CWD, env: { ELECTRON_RUN_AS_NODE: "1" }, maxBuffer: 64 * 1024 * 1024, windowsHide: true },
      (failure, stdout, stderr) => resume(failure ? Effect.fail(crashed(stderr)) : Effect.succeed(stdout))
    )
    const closed = new Promise((resolve) => child.once("close", resolve))
    child.stdin?.on("error", () => {}).end(JSON.stringify(request))
    return Effect.promise(() => {
      child.kill("SIGKILL")
      return closed
    })
  })

const run = Effect.fnUntraced(function* (
  uri: string,
  statement: Statement,
  bounds: ResolvedBounds
): Effect.fn.Return<Rows, DatabaseError> {
  const problem = problemWithStatement(statement)
  if (problem !== undefined) return yield* new StatementRefused({ reason: problem })
  const driver = yield* Effect.mapError(locatePeer("libsql"), missingPeer)
  const request = { driver, uri, ...bounds, ...statement }
  // A killed write leaves a journal, which only a connection that may write can roll back.
  const recover = inProcess({ ...request, sql: "SELECT count(*) FROM sqlite_schema", params: [], timeoutSeconds: 2 })
  const output = yield* Effect.onError(inProcess(request), () =>
    statement.readOnly ? Effect.void : Effect.ignore(recover)
  )
  const reply = yield* Effect.mapError(decodeReply(output), () => crashed(""))
  if (!("failure" in reply)) return reply
  const { failure, reason, code } = reply
  if (failure === "refused") return yield* notAQuery()
  if (failure === "unopened" || code === "SQLITE_NOTADB")
    return yield* new DatabaseUnavailable({ reason: `its file must exist and be a SQLite database (${reason})` })
  return yield* new StatementFailed({ reason, code })
})

/** A SQLite file, which must exist by the first call. It needs `libsql`. */
export const layerSqlite = (options: typeof SqliteOptions.Encoded): Layer.Layer<Database, InvalidOptions> =>
  Layer.effect(
    Database,
    Effect.flatMap(decodeOptions(NAME, SqliteOptions, options), ({ file, ...bounds }) => {
      const uri = pathToFileURL(file).href
      return makeDatabase("sqlite", bounds, (statement, resolved) => run(uri, statement, resolved))
    })
  )
