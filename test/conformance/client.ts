// Runs the client scenarios of MCP's conformance suite. It needs Node 22, as `node` or at $NODE22.
import { spawnSync } from "node:child_process"
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { delimiter, dirname, join } from "node:path"

const SUITE = "@modelcontextprotocol/conformance@0.2.0-alpha.12"
const COMMAND = "node --import tsx test/conformance/clientUnderTest.ts"

/** The suite also passes a client that fails for another cause, so the client's own words are checked too. */
const scenarios = {
  "no-prefetch": /listed 1/,
  "verify-digest": /refused: the digest/,
  "verify-size": /refused: the size/,
  "verify-frontmatter": /refused: its frontmatter/
}

const { NODE22, PATH } = process.env
const env = { ...process.env, PATH: NODE22 ? `${dirname(NODE22)}${delimiter}${PATH}` : PATH }
if (!(Number.parseInt(String(spawnSync("node", ["-p", "process.versions.node"], { env }).stdout), 10) >= 22)) {
  console.error("The suite needs Node 22. Set NODE22 to the path of its `node`.")
  process.exit(2)
}

for (const [name, expected] of Object.entries(scenarios)) {
  const out = mkdtempSync(join(tmpdir(), "conformance-"))
  const args = ["-y", SUITE, "client", "--command", COMMAND, "--scenario", `sep-2640-client-${name}`, "-o", out]
  const run = spawnSync("npx", args, { env, encoding: "utf8" })
  const saved = (file: string) =>
    readdirSync(out, { recursive: true, encoding: "utf8" })
      .filter((path) => path.endsWith(file))
      .map((path) => readFileSync(join(out, path), "utf8"))
  const checks = saved("checks.json")
    .flatMap((text) => JSON.parse(text))
    .filter(({ status }) => status !== "INFO")
  const passed = checks.filter(({ status }) => status === "SUCCESS").length
  const said = saved("stdout.txt").join("")
  rmSync(out, { recursive: true })
  const isPass = run.status === 0 && passed > 0 && passed === checks.length && expected.test(said)
  console.log(`${isPass ? "pass" : "FAIL"} ${name}: ${passed}/${checks.length} checks`)
  if (isPass) continue
  console.error(run.stdout, run.stderr, said)
  process.exitCode = 1
}
