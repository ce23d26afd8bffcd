import { execFile } from "node:child_process"
import { createRequire } from "node:module"
import { pathToFileURL } from "node:url"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import type { InvalidOptions } from "../../skill/SkillError.js"
import { CHILD_CWD } from "../../system/isolated.js"
import { decodeOptions } from "../../system/options.js"
import { Database, makeDatabase, NAME, type ResolvedBounds, Rows, type Statement } from "./Database.js"
import {
  type DatabaseError,
  DatabaseUnavailable,
  missingPeer,
  notAQuery,
  StatementFailed,
  StatementRefused
} from "./errors.js"
import { SqliteOptions } from "./options.js"
import { sqliteProgram } from "./sqliteProgram.js"
import { problemWithStatement } from "./sqliteText.js"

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
  const driver = yield* Effect.try({
    try: () => createRequire(import.meta.url).resolve("libsql"),
    catch: () => missingPeer("libsql")
  })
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
