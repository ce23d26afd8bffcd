// biome-ignore-all lint/suspicious/noTemplateCurlyInString: that is how the file names a variable
import { join } from "node:path"
import { expect, it } from "vitest"
import { cli } from "../support/cli.js"
import { skillMd, type Tree, tempTree } from "../support/files.js"

const list = (config: object | string, tree: Tree = {}, env: Record<string, string> = {}) => {
  const content = typeof config === "string" || config instanceof Uint8Array ? config : JSON.stringify(config)
  const file = join(tempTree({ "skills/a/SKILL.md": skillMd("a"), "config.json": content, ...tree }), "config.json")
  const result = cli(["list", "--json", "--config", file], { env, cwd: tempTree() })
  return { ...result, skills: result.status === 0 ? JSON.parse(result.stdout).skills : undefined }
}

it("reads paths from the file's own folder, and variables from the environment", () => {
  expect(
    list({ roots: ["./${FOLDER}"], folders: { category: "raw", load: { a: "SAFE" } } }, {}, { FOLDER: "skills" }).skills
  ).toMatchObject([{ name: "a", category: "raw", withheld: false }])
})

it("reads a file as Windows saves it", () => {
  expect(list(Buffer.from('\uFEFF{\r\n"roots": ["skills"]\r\n}', "utf16le")).skills).toMatchObject([{ name: "a" }])
})

it.each([
  ["UTF-16 without a byte order mark", Buffer.from("{ }", "utf16le")],
  ["It is empty", "\n"],
  ["a Markdown fence", "```json\n{}\n```"]
])("names the cause: %s", (cause, content) => {
  const cwd = tempTree({ "skills.json": content })
  expect(cli(["list", "--config", "skills.json"], { cwd })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(cause)
  })
})

it("is never picked up from the project's folder", () => {
  const config = JSON.stringify({ builtins: { weather: {} } })
  const cwd = tempTree({ "effect-skills.json": config, ".effect-skills.json": config, "config.json": config })
  expect(JSON.parse(cli(["list", "--json"], { cwd }).stdout).skills).toEqual([])
})

it("turns on every built-in skill, the raw ones under their policies", () => {
  const builtins = {
    weather: {},
    "pdf-extraction": { folders: ["skills"] },
    "agent-browser": {},
    "raw-database": { file: "data.db", policy: { query: "SAFE" } },
    "execution-debugging": { policy: { run_command: "REQUIRES_HITL" } }
  }
  const { skills } = list({ roots: [], builtins }, { "data.db": "" })
  expect(skills.map(({ name }: { name: string }) => name)).toEqual(Object.keys(builtins).sort())
  expect(skills[1].tools.map(({ level }: { level: string }) => level)).toEqual(["REQUIRES_HITL", "BLOCKED", "BLOCKED"])
})

it.each([
  [{ root: ["skills"] }, "root: is unexpected"],
  [{ roots: "skills" }, "roots: Expected"],
  [{ roots: ["${UNSET}"] }, "roots.0: the environment variable UNSET is not set"],
  [{ folders: { category: "${SECRET}" } }, 'folders.category: Expected "standard" or "raw"'],
  [{ urls: ["http://${SECRET}"] }, "urls.0.url: http://${SECRET} is plain HTTP"],
  ['{\n"roots": ["hunter2"],\n}', "not valid JSON at line 3"],
  ['{"token": hunter2}', "not valid JSON"],
  [{ builtins: { wether: {} } }, "Use one of: weather"],
  [{ builtins: { weather: { units: "F" } } }, "builtins.weather.units: is unexpected"],
  [{ builtins: { "execution-debugging": {} } }, 'needs a "policy"'],
  [{ builtins: { "execution-debugging": { policy: { run: "SAFE" } } } }, "policy.run: there is no such tool"]
])("stops with exit 2 at %j", (config, message) => {
  const { status, stdout, stderr } = list(config, {}, { SECRET: "hunter2" })
  expect([status, stdout, stderr]).toEqual([2, "", expect.stringContaining(message)])
  expect(stderr).not.toContain("hunter2")
})

it.each([
  ["roots", { roots: Array(400_000).fill(1) }],
  ["urls", { urls: Array(400_000).fill(1) }],
  ["builtins", { builtins: { "agent-browser": { allow: Array(400_000).fill(1) } } }],
  ["k0", Object.fromEntries(Array.from({ length: 80_000 }, (_, index) => [`k${index}`, 1]))]
])("refuses very many wrong values at %s within a small heap", (place, config) => {
  const { status, stderr } = list(config, {}, { NODE_OPTIONS: "--max-old-space-size=256" })
  expect([status, stderr]).toEqual([2, expect.stringContaining(place)])
})
