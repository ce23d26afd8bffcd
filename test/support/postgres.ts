import { execFile, execFileSync } from "node:child_process"
import * as fs from "node:fs"
import { type AddressInfo, createServer } from "node:net"
import { tmpdir } from "node:os"
import { delimiter, join } from "node:path"
import { promisify } from "node:util"
import { required } from "./required.js"

const DEBIAN = "/usr/lib/postgresql"
const versions = fs.existsSync(DEBIAN) ? fs.readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : []
const bin = [...versions.map((each) => join(DEBIAN, each, "bin")), ...(process.env.PATH ?? "").split(delimiter)].find(
  (folder) => ["initdb", "pg_ctl", "psql"].every((program) => fs.existsSync(join(folder, program)))
)

/** For `describe.runIf(hasPostgres())`. */
export const hasPostgres = () => required("PostgreSQL", bin !== undefined, "apt-get install postgresql")

const freePort = () =>
  new Promise<number>((resolve) => {
    const server = createServer().listen(0, "127.0.0.1", () => {
      const { port } = server.address() as AddressInfo
      server.close(() => resolve(port))
    })
  })

/** The server refuses to run as root. */
const serverUser = () => {
  if (process.getuid?.() !== 0) return undefined
  const id = (flag: string) => Number(execFileSync("id", [flag, "postgres"], { encoding: "utf8" }))
  return { uid: id("-u"), gid: id("-g") }
}

export type Postgres = Awaited<ReturnType<typeof startPostgres>>

/** A throwaway server on loopback. Its superuser `postgres` has the password in `url`. Call `close` when done. */
export const startPostgres = async () => {
  if (bin === undefined) throw new Error("PostgreSQL was not found. Install it with: apt-get install postgresql")
  const user = serverUser()
  const root = fs.mkdtempSync(join(tmpdir(), "effect-skills-postgres-"))
  const [data, passwordFile, password] = [join(root, "data"), join(root, "password"), "throwaway-password"]
  fs.writeFileSync(passwordFile, password, { mode: 0o644 })
  if (user) fs.chownSync(root, user.uid, user.gid)

  const options = { ...user, cwd: root, env: { PATH: process.env.PATH, LC_ALL: "C", PGCLIENTENCODING: "UTF8" } }
  const run = (program: string, ...args: Array<string>) => promisify(execFile)(join(bin, program), args, options)
  const port = await freePort()
  const settings = `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off`
  const urlOf = (database: string) => `postgres://postgres:${password}@127.0.0.1:${port}/${database}`

  const start = async () => void (await run("pg_ctl", "start", "-w", "-D", data, "-l", `${root}/log`, "-o", settings))
  const stop = async () => void (await run("pg_ctl", "stop", "-w", "-D", data, "-m", "fast"))
  const close = () => {
    process.off("exit", close)
    if (fs.existsSync(join(data, "postmaster.pid")))
      execFileSync(join(bin, "pg_ctl"), ["stop", "-w", "-D", data, "-m", "immediate"], options)
    fs.rmSync(root, { recursive: true, force: true })
  }
  /** Runs SQL as the superuser, and gives the rows as lines with `|` between columns. */
  const psql = async (sql: string, database = "postgres") =>
    (await run("psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-c", sql, urlOf(database))).stdout.trim()
  let databases = 0

  process.on("exit", close)
  try {
    await run("initdb", "-D", data, "-U", "postgres", "-A", "password", "--pwfile", passwordFile, "-E", "UTF8", "-N")
    await start()
  } catch (failure) {
    close()
    throw failure
  }
  return {
    url: urlOf("postgres"),
    port,
    password,
    psql,
    /** An empty database, so that tests can share a server. */
    createDatabase: async () => {
      const name = `test_${++databases}`
      await psql(`CREATE DATABASE ${name}`)
      return { name, url: urlOf(name), psql: (sql: string) => psql(sql, name) }
    },
    /** Drops every connection. `start` brings back the same data on the same port. */
    stop,
    start,
    restart: () => stop().then(start),
    /** Stops the server and removes its files. */
    close
  }
}
