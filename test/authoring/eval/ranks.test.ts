import { join } from "node:path"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { rootsFor } from "../../../src/authoring/eval/Suite.js"
import { evaluate } from "../../../src/authoring/index.js"
import { MemoryProvider, providerLayer, SkillService, SkillUnavailable } from "../../../src/index.js"
import { layerNode } from "../../../src/sources/filesystem/FileSystemProvider.js"
import { generatedSkill } from "../../bench/support/skills.js"
import { type Tree, tempTree, writeTree } from "../../support/files.js"
import { project } from "../../support/lock.js"
import { codesOf } from "../../support/service.js"
import { cases, described, folders, sea, triggers, within } from "./support.js"

const QUERIES = { "When is high water at Brest?": true, "tide tables for Cork": true, "How do I tie a bowline?": false }

const ranked = (tree: Tree, entry = {}) => {
  const root = tempTree(tree)
  return within(evaluate([root]), folders(root, entry))
}

it("passes the trigger sets of the example skills", async () => {
  const report = await within(evaluate(["examples/skills"]), folders("examples/skills"))
  expect(report).toMatchObject({ passed: true, among: 3, untested: [], diagnostics: [] })
  expect(report.skills.map(({ queries }) => queries.length)).toEqual([12, 12, 12])
})

it("fails a skill once another's greedy description takes its queries, and names that other", async () => {
  const root = tempTree({ ...sea, ...triggers("tides", QUERIES) })
  const run = () => within(evaluate([join(root, "tides")]), folders(root))
  expect(await run()).toMatchObject({ passed: true, among: 3, diagnostics: [] })

  writeTree(root, described("charts", "Reads a chart. Use for high water, high water times and high water at Brest."))
  const report = await run()
  expect(report.passed).toBe(false)
  expect(report.skills[0].queries).toMatchObject([
    { outcome: "fail", rank: 2, beatenBy: "charts" },
    { outcome: "pass", rank: 1, beatenBy: null },
    { outcome: "pass", rank: null, suggested: false, beatenBy: "knots" }
  ])
  expect(report.diagnostics).toEqual([
    {
      severity: "error",
      code: "trigger-missed",
      message: expect.stringContaining('"tides" has search rank 2, and "charts" ranks first'),
      path: join(root, "tides/evals/trigger-evals.json"),
      line: 2
    }
  ])
})

it("fails a query that should not trigger only if the skill is both first and suggested", async () => {
  const faint = "Please book me a restaurant table for six people on Friday evening near the station"
  const report = await ranked({ ...sea, ...triggers("tides", { [faint]: false, "low water at a port": false }) })
  expect(report.skills[0].queries).toMatchObject([
    { outcome: "pass", rank: 1, suggested: false },
    { outcome: "fail", rank: 1, suggested: true }
  ])
  expect(report.diagnostics).toMatchObject([{ code: "trigger-unwanted", line: 6 }])
})

it("gives the rank and the suggestion that search and suggest give, far down and among equal scores", async () => {
  const others = Array.from({ length: 60 }, (_, index) => generatedSkill(index))
  const { description, body } = others[0]
  const twins = ["aaa", "zzz"].map((name) => ({ name, description, body: "Body." }))
  const queries = [
    ...others.slice(0, 30).map((skill, index) =>
      skill.description
        .split(" ")
        .slice(1, 2 + index)
        .join(" ")
    ),
    ...["mmm", "zzz", others[3].name, "thanks", body]
  ]
  const root = tempTree({
    ...described("mmm", description),
    ...triggers("mmm", Object.fromEntries(queries.map((query) => [query, true])))
  })
  const memory = MemoryProvider.layer([...others.map(({ text: _, ...skill }) => skill), ...twins])
  const program = Effect.gen(function* () {
    const skills = yield* SkillService
    const results = (yield* evaluate([root])).skills[0].queries
    for (const { query, rank, suggested, beatenBy } of results) {
      const names = (yield* skills.search(query, { limit: 100 })).map(({ name }) => name)
      expect({ query, rank, suggested, beatenBy }).toEqual({
        query,
        rank: names.indexOf("mmm") + 1 || null,
        suggested: (yield* skills.suggest(query)).some(({ name }) => name === "mmm"),
        beatenBy: names[0] === "mmm" ? null : (names[0] ?? null)
      })
    }
    return results
  })
  const results = await within(program, folders(root), memory)
  expect(results.filter(({ rank }) => rank > 5).length).toBeGreaterThan(10)
  expect(results.some(({ suggested }) => suggested)).toBe(true)
})

describe("never passes for want of something to run", () => {
  const own = triggers("tides", QUERIES)
  it.each([
    ["no evaluation files", sea, {}, ["no-evals"]],
    [
      "cases and no model",
      { ...sea, ...cases("tides", { prompt: "Hi", assertions: ["a"] }) },
      {},
      ["no-evals", "eval-needs-model"]
    ],
    ["a file of another shape", { ...sea, ...own, "tides/evals/evals.json": "[]" }, {}, ["eval-file-invalid"]],
    [
      "a skill that no longer loads",
      { ...sea, ...own, ...triggers("knots", { bowline: true }), "tides/SKILL.md": "Tides" },
      {},
      ["frontmatter-missing"]
    ],
    ["a blocked skill", { ...sea, ...own }, { load: { tides: "BLOCKED" } }, ["eval-skill-closed"]],
    [
      "a manual-only skill",
      { ...sea, ...own, ...described("tides", "Tides.", "Body.", "disable-model-invocation: true") },
      {},
      ["eval-skill-closed"]
    ],
    [
      "a shadowed skill",
      { ...sea, "old/tides/SKILL.md": sea["tides/SKILL.md"], ...triggers("old/tides", QUERIES) },
      {},
      ["eval-skill-closed"]
    ]
  ])("%s", async (_, tree, entry, codes) => {
    const report = await ranked(tree, entry)
    expect([report.passed, codesOf(report)]).toEqual([false, codes])
  })

  it("a mistyped path, or one outside the service", async () => {
    const [root, elsewhere] = [tempTree({ ...sea, ...own }), tempTree({ ...sea, ...own })]
    const report = await within(evaluate([join(root, "tides/SKILL.md"), join(root, "tide"), elsewhere]), folders(root))
    expect([report.skills.length, codesOf(report).sort()]).toEqual([1, ["no-skills", "path-missing"]])
  })

  it("a source of rivals that is down", async () => {
    const root = tempTree({ ...sea, ...own })
    const fail = () => new SkillUnavailable({ reason: "down" })
    const down = providerLayer({ name: "site", discover: fail, get: fail, readResource: fail })
    expect(await within(evaluate([root]), folders(root), down)).toMatchObject({
      passed: false,
      diagnostics: [{ code: "eval-incomplete" }]
    })
  })
})

it("warns that a lone skill has no rivals", async () => {
  const report = await ranked({ "tides/SKILL.md": sea["tides/SKILL.md"], ...triggers("tides", QUERIES) })
  expect([report.passed, codesOf(report)]).toEqual([true, ["eval-no-rivals"]])
})

it("finds a skill by a path through a link", async () => {
  const root = tempTree({ ...sea, ...triggers("tides", QUERIES) })
  const link = join(tempTree({ link: { link: root } }), "link")
  expect(await within(evaluate([link]), folders(root))).toMatchObject({ passed: true, untested: ["charts", "knots"] })
})

it("takes the skills beside a skill for its rivals, unless a source is named", () => {
  const file = sea["tides/SKILL.md"]
  const top = tempTree({
    ...Object.fromEntries(["a", "b", "deep/c", "own", "skills/d"].map((path) => [`${path}/SKILL.md`, file])),
    "own/.git/HEAD": ""
  })
  const roots = (paths, named = [], hasOther = false) =>
    rootsFor(
      paths.map((path) => join(top, path)),
      named.map((path) => join(top, path)),
      hasOther
    ).map((path) => path.slice(top.length + 1))
  expect(roots(["b/SKILL.md", "a"])).toEqual(["b", "a", "own"])
  expect(roots(["skills/d"])).toEqual(["skills"])
  expect(roots(["own"])).toEqual(["own"])
  expect(roots(["b"], [], true)).toEqual(["b"])
  expect(roots(["b", "deep/c"], ["deep"])).toEqual(["b", "deep"])
})

it("runs no trigger set that differs from the lock", async () => {
  const mine = project()
  await mine.add({ source: tempTree({ ...sea, ...triggers("tides", QUERIES) }), names: "all" })
  const run = () => within(evaluate([mine.skills]), layerNode({ roots: [], lock: mine.lock, watch: false }))
  expect(await run()).toMatchObject({ passed: true })
  writeTree(mine.skills, triggers("tides", { "tide tables": true }))
  expect(await run()).toMatchObject({ passed: false, skills: [], diagnostics: [{ code: "eval-skill-closed" }] })
})
