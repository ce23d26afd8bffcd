import { execFileSync } from "node:child_process"
import { once } from "node:events"
import { readFileSync } from "node:fs"
import type { RequestListener } from "node:http"
import { createServer } from "node:https"
import { join } from "node:path"
import { onTestFinished } from "vitest"
import { tempTree } from "./files.js"

/** A self-signed certificate for `skills.test` and for loopback. `file` holds it, for a client to trust. */
export const certificate = () => {
  const cwd = tempTree()
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test"
  const names = "subjectAltName=DNS:skills.test,DNS:localhost,IP:127.0.0.1"
  execFileSync("openssl", [...request.split(" "), "-addext", names], { cwd, stdio: "ignore" })
  const file = join(cwd, "cert")
  return { file, cert: readFileSync(file), key: readFileSync(join(cwd, "key")) }
}

/** An HTTPS server on loopback, which no client trusts until it is given `file`. */
export const tlsServer = async (listener: RequestListener = (_, response) => response.end()) => {
  const { file, ...pair } = certificate()
  const server = createServer(pair, listener)
  let connections = 0
  server.on("connection", () => connections++)
  await once(server.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => void server.close().closeAllConnections())
  const { port } = server.address()
  return { file, port, url: `https://127.0.0.1:${port}`, connections: () => connections }
}
