// A user's project, outside the checkout.
import { strictEqual } from "node:assert"
import { spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { delimiter, dirname, join } from "node:path"

export const manifest = JSON.parse(fs.readFileSync("package.json", "utf8"))

export const subpaths = Object.keys(manifest.exports)
  .filter((subpath) => subpath !== "./package.json")
  .map((subpath) => `effect-skills${subpath.slice(1)}`)

export const top = fs.mkdtempSync(join(tmpdir(), "effect-skills-install-"))
process.on("exit", () => fs.rmSync(top, { recursive: true, force: true }))

const [, example] = /^```ts\n([\s\S]*?)^```/m.exec(fs.readFileSync("README.md", "utf8")) ?? []

/** `npm run` passes on its own settings and the checkout's programs, which a user's shell would not have. */
const environment = (node: string) => ({
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(?:registry|cache))/.test(name))
  ),
  PATH: [dirname(node), join(top, "tools/node_modules/.bin"), process.env.PATH].join(delimiter),
  npm_config_prefer_offline: "true",
  npm_config_audit: "false",
  npm_config_fund: "false",
  npm_config_prefix: join(top, "global")
})

/** An empty project with the README's program and the example skills, in which `node` is the given binary. */
export const makeProject = (name: string, node = process.execPath) => {
  const folder = join(top, name)
  fs.cpSync("examples/skills", join(folder, "skills"), { recursive: true })
  const write = (file: string, text: string) => fs.writeFileSync(join(folder, file), text)
  write("package.json", '{ "private": true, "type": "module" }')
  write("first.js", example)

  /** Runs a line in the shell, as typed. */
  const attempt = (line: string) => {
    const options = { cwd: folder, env: environment(node), encoding: "utf8", shell: true } as const
    const { status, stdout, stderr } = spawnSync(line, options)
    return { status, output: stdout + stderr }
  }
  const run = (line: string) => {
    const { status, output } = attempt(line)
    strictEqual(status, 0, `In ${name}, ${line} failed:\n${output}`)
    return output
  }
  /** The message of the error with which each import fails, or "" where it loads. Each has a process of its own. */
  const importing = (subpath: string, runtime = "node") => {
    write("load.js", `await import("${subpath}").catch((error) => console.log(error.message))`)
    return run(`${runtime} load.js`).trim()
  }
  return { folder, write, attempt, run, importing }
}

export type Project = ReturnType<typeof makeProject>
