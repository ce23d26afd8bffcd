import { readdirSync, readFileSync } from "node:fs"
import { posix } from "node:path"
import ts from "typescript"
import { expect, it } from "vitest"

/** A folder imports only from the rows above it. */
const rows = [
  ["internal", "peers"],
  ["skill"],
  ["security", "search", "archive", "system"],
  ["provider"],
  ["service"],
  ["agent"],
  ["index.ts"],
  ["sources", "builtins", "embedders"],
  ["authoring", "config", "testing"],
  ["adapters"],
  ["cli"]
]

const files = readdirSync("src", { recursive: true, encoding: "utf8" })
  .filter((file) => file.endsWith(".ts"))
  .map((file) => file.replaceAll("\\", "/"))

const imports = new Map(
  files.map((file) => {
    const names = ts.preProcessFile(readFileSync(`src/${file}`, "utf8")).importedFiles.map(({ fileName }) => fileName)
    const local = names
      .filter((name) => /^[.#]/.test(name))
      .map((name) =>
        name.startsWith("#")
          ? `${name.slice("#runtime/".length)}.ts`
          : posix.join(posix.dirname(file), name).replace(/\.js$/, ".ts")
      )
    return [file, { local, packages: names.filter((name) => !/^[.#]/.test(name)) }]
  })
)

const rowOf = (file: string) => rows.findIndex((row) => row.includes(file.split("/")[0] ?? ""))

/** Each source and each built-in skill is a unit of its own. */
const unitOf = (file: string) => file.split("/", /^(sources|builtins)\//.test(file) ? 2 : 1).join("/")

it("imports only from the rows above", () => {
  expect(files.filter((file) => rowOf(file) < 0)).toEqual([])
  const isAllowed = (from: string, to: string) =>
    rowOf(to) < rowOf(from) ||
    unitOf(to) === unitOf(from) ||
    (unitOf(from) === "sources/git" && unitOf(to) === "sources/filesystem")
  const edges = [...imports].flatMap(([from, { local }]) => local.map((to) => [from, to] as const))
  expect(edges.length).toBeGreaterThan(100)
  expect(edges.filter(([from, to]) => !isAllowed(from, to))).toEqual([])
})

it("keeps Node's modules out of internal/", () => {
  const used = files.filter((file) => file.startsWith("internal/")).flatMap((file) => imports.get(file)?.packages ?? [])
  expect(used.filter((name) => !/^(?:effect|@noble)\//.test(name))).toEqual([])
})

it("has no import cycle, even of types", () => {
  const cleared = new Set<string>()
  const visit = (file: string, trail: Array<string>) => {
    expect(trail, `a cycle through ${file}`).not.toContain(file)
    if (cleared.has(file)) return
    for (const next of imports.get(file)?.local ?? []) visit(next, [...trail, file])
    cleared.add(file)
  }
  for (const file of files) visit(file, [])
})

it("keeps Node's modules and optional peers out of the root entry point", () => {
  const reached = new Set(["index.ts"])
  for (const file of reached) for (const next of imports.get(file)?.local ?? []) reached.add(next)
  const allowed = [
    "effect",
    "@effect/platform",
    ...Object.keys(JSON.parse(readFileSync("package.json", "utf8")).dependencies)
  ]
  const used = [...reached].flatMap((file) => imports.get(file)?.packages ?? [])
  expect(used).toContain("effect/Effect")
  expect(used.filter((name) => !allowed.some((each) => name === each || name.startsWith(`${each}/`)))).toEqual([])
})
