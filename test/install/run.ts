// Installs the package as a user would, outside the checkout: from `npm pack` of what is built, and from a git URL of the last commit.
// It runs npm, which needs a registry, and so it is a step of CI and not a part of `npm test`.
import { match, ok, strictEqual } from "node:assert"
import { execFileSync, spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"
import { pathToFileURL } from "node:url"

const manifest = JSON.parse(fs.readFileSync("package.json", "utf8"))
const top = fs.mkdtempSync(join(tmpdir(), "effect-skills-install-"))
process.on("exit", () => fs.rmSync(top, { recursive: true, force: true }))

const optionalPeers = Object.keys(manifest.peerDependenciesMeta)
const requiredPeers = Object.keys(manifest.peerDependencies).filter((name) => !optionalPeers.includes(name))
const subpaths = Object.keys(manifest.exports)
  .filter((subpath) => subpath !== "./package.json")
  .map((subpath) => `effect-skills${subpath.slice(1)}`)

/** The subpaths that cannot load without an optional peer. The built-in skills load, and name theirs when called. */
const peerOf: Record<string, RegExp> = {
  "effect-skills/effect-ai": /'@effect\/ai'/,
  "effect-skills/ai-sdk": /'ai'/,
  "effect-skills/langchain": /'@langchain\/core'/,
  "effect-skills/testing": /'@effect\/vitest'/,
  "effect-skills/mcp": /'@modelcontextprotocol\/server'/,
  "effect-skills/mcp-client": /'@modelcontextprotocol\/client'/,
  "effect-skills/postgres": /'@effect\/sql-pg'/
}

const run = (cwd: string, program: string, ...args: Array<string>) =>
  execFileSync(program, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] })

const npmInstall = (project: string, ...specifiers: Array<string>) =>
  run(project, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", "--loglevel=error", ...specifiers)

const pinned = (names: Array<string>) => names.map((name) => `${name}@${manifest.devDependencies[name]}`)

const checkProject = (label: string, specifier: string) => {
  const project = join(top, label)
  fs.cpSync("examples/skills", join(project, "skills"), { recursive: true })
  fs.writeFileSync(join(project, "package.json"), '{ "private": true, "type": "module" }')
  npmInstall(project, specifier, ...pinned(requiredPeers))

  const [, example] = /^```ts\n([\s\S]*?)^```/m.exec(fs.readFileSync("README.md", "utf8")) ?? []
  fs.writeFileSync(join(project, "first.js"), example)
  match(run(project, process.execPath, "first.js"), /incident-review/)

  const bin = join(project, "node_modules/.bin/effect-skills")
  match(run(project, bin, "find", "postmortem", "--root", "skills"), /^incident-review/)
  for (const command of ["serve", "publish"]) match(run(project, bin, command, "--help"), /^Usage/)
  const notices = fs.readFileSync(join(project, "node_modules/effect-skills/dist/bin/LICENSES.txt"), "utf8")
  for (const name of ["effect", "js-yaml", "pg", "@modelcontextprotocol/server"])
    ok(notices.includes(`\n${name} `), `no licence for ${name}`)

  for (const subpath of subpaths) {
    const { status, stderr } = spawnSync(process.execPath, ["--input-type=module", "--eval", `import "${subpath}"`], {
      cwd: project,
      encoding: "utf8"
    })
    if (subpath in peerOf) match(stderr, peerOf[subpath], `${subpath} does not name its missing peer: ${stderr}`)
    else strictEqual(status, 0, `${subpath} does not load without optional peers: ${stderr}`)
  }
  console.log(`Installed from ${label}: the README's example, the command line and ${subpaths.length} subpaths hold.`)
  return project
}

const checkTypes = (project: string) => {
  npmInstall(project, ...pinned(["@types/node"]))
  fs.copyFileSync(join(project, "first.js"), join(project, "first.ts"))
  const imports = subpaths.map((subpath, index) => `export * as subpath${index} from "${subpath}"`)
  // A type that failed to resolve would be `any`, and this line would compile.
  const probe = 'import { Rank } from "effect-skills"\n// @ts-expect-error\nexport const rank: string = Rank.project'
  fs.writeFileSync(join(project, "all.ts"), [...imports, probe].join("\n"))
  for (const [module, resolution] of [
    ["nodenext", "nodenext"],
    ["esnext", "bundler"]
  ]) {
    const flags = [
      "--noEmit",
      "--strict",
      "--skipLibCheck",
      "--target",
      "es2022",
      "--module",
      module,
      "--moduleResolution",
      resolution
    ]
    execFileSync(resolve("node_modules/.bin/tsc"), [...flags, "first.ts", "all.ts"], { cwd: project, stdio: "inherit" })
    console.log(`Types resolve under ${resolution}.`)
  }
}

const tarball = join(
  top,
  run(".", "npm", "pack", "--ignore-scripts", "--silent", "--pack-destination", top).trim().split("\n").at(-1) ?? ""
)
console.log(run(".", resolve("node_modules/.bin/publint"), "run", tarball, "--strict").trim())
checkTypes(checkProject("a tarball", tarball))
checkProject("a git URL", `git+${pathToFileURL(resolve("."))}#${run(".", "git", "rev-parse", "HEAD").trim()}`)
