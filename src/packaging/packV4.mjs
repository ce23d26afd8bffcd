/**
 * `npm run pack:v4`: leaves the tarball of `effect-skills-v4` in the project's root, or in the folder that is given.
 * @module
 */
import { execSync } from "node:child_process"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"
import { assemble } from "./v4.mjs"

const folder = mkdtempSync(join(tmpdir(), "effect-skills-v4-"))
try {
  await assemble(folder)
  // Through a shell, which finds npm on Windows too. The folder goes by a variable, so that it needs no quoting.
  const env = { ...process.env, npm_config_pack_destination: resolve(process.argv[2] ?? ".") }
  execSync("npm pack --silent", { cwd: folder, env, stdio: "inherit" })
} finally {
  rmSync(folder, { recursive: true, force: true })
}
