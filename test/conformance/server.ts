// Runs the official suite's three server scenarios for the Skills extension against the built command line.
import { spawn, spawnSync } from "node:child_process"
import { mkdirSync, writeFileSync } from "node:fs"
import { delimiter, dirname, join } from "node:path"
import { scratchFolder } from "../bench/support/skills.js"
import { announcedUrl } from "../support/listening.js"

const SUITE = "@modelcontextprotocol/conformance@0.2.0-alpha.12"

/** The suite also exits 0 when it skips a check or warns, so each scenario must pass this many. */
const CHECKS = { "sep-2640-skills-enumeration": 32, "sep-2640-skills-manifest": 6, "sep-2640-skills-directory": 7 }

const node = spawnSync(process.env.NODE22 ?? "node", ["-p", "process.versions.node + ' ' + process.execPath"], {
  encoding: "utf8"
})
const [, major, nodePath] = /^(\d+)\S* (.+)/.exec(node.stdout ?? "") ?? []
if (!(Number(major) >= 22)) {
  console.error("The suite needs Node 22 or later. Put it on PATH, or give the path of its binary in NODE22.")
  process.exit(2)
}

// The suite walks the first skill, and fails a check if that has no folder in it.
const files = {
  "charts/SKILL.md":
    "---\nname: charts\ndescription: Draw charts.\nuser-invocable: false\n---\nSee references/axes.md.\n",
  "charts/references/axes.md": "Label both.\n",
  "charts/assets/blank.bin": new Uint8Array([0, 255]),
  "tides/SKILL.md": "---\nname: tides\ndescription: Predict tides.\n---\nFollow the moon.\n"
}
const root = scratchFolder()
for (const [path, content] of Object.entries(files)) {
  mkdirSync(dirname(join(root, path)), { recursive: true })
  writeFileSync(join(root, path), content)
}

const server = spawn(process.execPath, ["dist/bin/main.js", "serve", "--root", root, "--port", "0"])
try {
  const url = await announcedUrl(server)
  for (const [scenario, wanted] of Object.entries(CHECKS)) {
    const { status, stdout, stderr } = spawnSync("npx", ["-y", SUITE, "server", "--url", url, "--scenario", scenario], {
      cwd: scratchFolder(),
      env: { ...process.env, PATH: `${dirname(nodePath)}${delimiter}${process.env.PATH}` },
      encoding: "utf8"
    })
    const [, passed = 0, total] = /Passed: (\d+)\/(\d+), 0 failed, 0 warnings/.exec(stdout) ?? []
    const isWhole = status === 0 && Number(passed) === wanted && Number(total) === wanted
    console.log(
      `${scenario}: ${isWhole ? `${passed}/${wanted}` : `FAILED, ${wanted} checks must pass\n${stdout}${stderr}`}`
    )
    if (!isWhole) process.exitCode = 1
  }
} finally {
  server.kill()
}
