/**
 * Runs one statement in a process of its own, since only a signal stops libsql mid-query. It reads a request from
 * stdin and writes a reply to stdout. It is text, so that it needs no file beside a bundle.
 */
export const sqliteProgram = `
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
