import { spawnSync } from "node:child_process"
import { cpSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { isServed, type PeerName, peers } from "../../src/peers/versions.js"
import { bundled } from "../support/bundled.js"
import { tempTree } from "../support/files.js"
import { installsInPages } from "../support/installCommands.js"
import { read } from "../support/pages.js"

const manifest = JSON.parse(read("package.json"))
const names = Object.keys(peers) as Array<PeerName>

it("has a row for each peer, and serves the version that the tests use", () => {
  expect([...names, "vitest"].sort()).toEqual(
    Object.keys({ ...manifest.peerDependencies, ...manifest.peerDependenciesMeta }).sort()
  )
  expect(names.filter((name) => !isServed(name, manifest.devDependencies[name], "20.19.0"))).toEqual([])
})

it("gives no optional peer a range, which would block installs that never use it", () => {
  expect(Object.keys(manifest.peerDependencies)).toEqual(["@effect/platform", "effect"])
})

it.each([
  ["1.6.2", "22.0.0", false],
  ["1.7.0", "20.19.0", true],
  ["1.9.1", "20.19.0", false],
  ["1.10.0", "20.19.0", false],
  ["3.1.0", "22.0.0", true],
  ["4.0.0-beta.1", "24.0.0", false]
])("unpdf %s on Node %s is served: %s", (version, node, expected) => {
  expect(isServed("unpdf", version, node)).toBe(expected)
})

it("installs the table's version of a peer in every page, and has each in the page of versions", () => {
  const specifiers = names.map((name) => `${name}@${peers[name].install}`)
  const typed = installsInPages.flatMap(({ words }) => words)
  const ofPeers = typed.filter((word) => word.replace(/(?<=.)@.*/, "") in peers)
  expect(new Set(ofPeers)).toEqual(new Set(specifiers))
  expect(specifiers.filter((each) => !read("docs/installing.md").includes(each))).toEqual([])
})

it("starts each entry point with the file that names its peers, at the table's versions", () => {
  const entries = Object.values<string>(manifest.exports).filter((target) => target.endsWith(".js"))
  expect(
    entries.filter((entry) => !/peers\/effect-skills-needs-/.test(/^(?:import|export) .*/m.exec(read(entry))[0]))
  ).toEqual([])
  for (const file of readdirSync("src/peers").filter((each) => each.includes("@"))) {
    const imported = names.filter((name) =>
      new RegExp(`^(?:import|export) .*"${name}[/"]`, "m").test(read(`src/peers/${file}`))
    )
    expect(imported).toContain("effect")
    for (const name of imported) expect(file).toContain(`${name.split("/").at(-1)}@${peers[name].install}`)
  }
})

it("says which versions it needs of a peer that a child process loads", () => {
  const root = tempTree({
    "node_modules/unpdf/package.json": '{ "name": "unpdf", "version": "4.0.0", "exports": "./dist/index.js" }',
    "node_modules/unpdf/dist/package.json": '{ "type": "commonjs" }',
    "node_modules/unpdf/dist/index.js": "",
    "main.mjs": `import { locatePeer } from "./locatePeer.mjs"
      for (const name of ["unpdf", "libsql"]) console.log(locatePeer(name).left)
      console.log(locatePeer("linkedom", ["linkedom", "node-html-markdown"]).left)`
  })
  cpSync(bundled("src/system/locatePeer.ts"), join(root, "locatePeer.mjs"))
  const { stdout } = spawnSync(process.execPath, ["main.mjs"], { cwd: root, env: {}, encoding: "utf8" })
  expect(stdout).toMatch(/"unpdf" is version 4\.0\.0, .* <4 on Node 22 or later\. .*"npm install unpdf@1\.7"\n/)
  expect(stdout).toMatch(/"libsql" is missing: .*"npm install libsql@0\.5"\n/)
  expect(stdout).toMatch(/"linkedom" is missing: .*"npm install linkedom@0\.18 node-html-markdown@2"\n/)
})
