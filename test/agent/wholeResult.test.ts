// By default no result reaches the 40,000 characters at which Gemini CLI cuts one.
import { Effect } from "effect"
import { expect, it } from "vitest"
import { clientOf, skill, talk } from "./support.js"

const LIMIT = 40_000
const times = <A>(length: number, make: (index: number) => A) => Array.from({ length }, (_, index) => make(index))
const inside = (result: string) => result.slice(result.indexOf(">\n") + 2).split(/\n<\/?skill_/)[0]

const pagesOf = async (say, tool, input) => {
  const pages = [await say(tool, input)]
  while (pages.at(-1).includes("Repeat the call")) pages.push(await say(tool, { ...input, page: pages.length + 1 }))
  return pages
}

const tool = (index: number) => ({
  name: `t${index}_${"x".repeat(40)}`,
  description: "A tool.",
  parameters: { type: "object" },
  prepare: () => Effect.succeed({ params: {}, run: () => Effect.void })
})

it("fits the longest header, outline, files and tools around a page, and loses no text", async () => {
  const body = times(100, (index) => `# ${index}${'&"'.repeat(100)}\n${"word ".repeat(150)}`).join("\n")
  const resources = Object.fromEntries(times(150, (index) => [`${index}${"&".repeat(250)}`, ""]))
  const resourceBase = { kind: "directory", path: `/${'"'.repeat(4000)}` }
  const worst = skill("a", { body, resources, resourceBase, category: "standard", tools: times(200, tool) })
  const { say } = await talk(await clientOf([worst]))
  const pages = await pagesOf(say, "load_skill", { name: "a" })
  expect(pages.map(inside).join("")).toBe(body)
  expect(pages[0]).toMatch(/\n1 # 0.*more headings.*<file>.*Read the path "\.".*<tool>.*more tools/s)
  const others = [
    await say("load_skill", { name: "a", section: 3 }),
    await say("load_skill", { name: "a", section: "none" }),
    ...(await pagesOf(say, "read_skill_resource", { name: "a", path: "." }))
  ]
  for (const result of [...pages, ...others]) expect(result.length).toBeLessThan(LIMIT)
})

it("fits a file with a long path and text that grows when it is escaped", async () => {
  const path = times(15, () => "&".repeat(250)).join("/")
  const { say } = await talk(await clientOf([skill("a", { resources: { [path]: "<skill_file".repeat(8000) } })]))
  const pages = await pagesOf(say, "read_skill_resource", { name: "a", path })
  expect(pages.map(inside).join("")).toBe("&lt;skill_file".repeat(8000))
  for (const result of pages) expect(result.length).toBeLessThan(LIMIT)
})

it("does not repeat a user's long arguments on later pages", async () => {
  const { say, invoke } = await talk(await clientOf([skill("a", { body: "$ARGUMENTS" })]), { substitute: true })
  await invoke(`/a ${"&".repeat(70_000)}`)
  expect((await say("load_skill", { name: "a", page: 2 })).length).toBeLessThan(LIMIT)
})

it("keeps a skill whole where it fits, and takes an explicit pageSize as the size of the text alone", async () => {
  const skills = await clientOf([skill("a", { body: "x".repeat(39_000) }), skill("b", { body: "x".repeat(40_000) })])
  const load = async (name, options = {}) => inside(await (await talk(skills, options)).say("load_skill", { name }))
  expect(await load("a")).toHaveLength(39_000)
  expect(await load("b")).toHaveLength(30_000)
  expect(await load("b", { pageSize: 40_000 })).toHaveLength(40_000)
})
