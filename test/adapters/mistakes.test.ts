import { join } from "node:path"
import { FakeListChatModel } from "@langchain/core/utils/testing"
import { generateText } from "ai"
import { MockLanguageModelV3 } from "ai/test"
import { createAgent } from "langchain"
import { expect, it, onTestFinished, vi } from "vitest"
import { z } from "zod"
import { withSkills } from "../../src/adapters/ai-sdk/index.js"
import { skillsMiddleware } from "../../src/adapters/langchain/index.js"
import { createSkills, defineTool } from "../../src/adapters/promise/index.js"
import { renderCatalog } from "../../src/index.js"
import { skillMd, tempTree } from "../support/files.js"

/** What plain JavaScript lets through. */
const untyped = (value: unknown) => value as never

it.each([
  [{ root: "skills" }, 'has no option "root". Did you mean "roots"?'],
  [{ extraroots: [] }, 'Did you mean "extraRoots"?'],
  [{ git: "team" }, 'has no option "git". It takes roots, '],
  [{ roots: "skills" }, '"roots" must be a list of texts'],
  [{ roots: [undefined] }, '"roots" must be a list of texts'],
  [{ urls: "skills" }, '"urls" must be a list'],
  [{ trustProject: "false" }, '"trustProject" must be true, false or a function'],
  [{ approve: true }, '"approve" must be a function'],
  [{ approvalStore: new Map() }, "put and take"],
  ["skills", "takes an object of options"],
  [["skills"], "takes an object of options"],
  [Promise.resolve({}), "Is an await missing?"]
])("refuses %j for a client and for a child", async (options, message) => {
  await using skills = await createSkills({ roots: [] })
  await expect(createSkills(untyped(options))).rejects.toThrow(message)
  await expect(skills.child(untyped(options))).rejects.toThrow(message)
})

it.each([
  [{ tag: ["support"] }, 'Did you mean "tags"?'],
  [{ names: "a" }, '"names" must be a list of texts'],
  [{ category: "RAW" }, '"category" must be "standard" or "raw"'],
  [{ pinned: "a" }, '"pinned" must be a list of texts']
])("refuses %j wherever a model's skills are chosen", async (options, message) => {
  await using skills = await createSkills({ roots: [] })
  await expect(skills.prompt(untyped(options))).rejects.toThrow(message)
  await expect(skills.conversation(untyped(options))).rejects.toThrow(message)
  await expect(withSkills(skills, untyped(options))).rejects.toThrow(message)
  const middleware = [skillsMiddleware(skills, untyped(options))]
  const agent = createAgent({ model: new FakeListChatModel({ responses: ["Hello."] }), middleware })
  await expect(agent.invoke({ messages: "Hello." })).rejects.toThrow(message)
  if (!("tag" in options)) expect(() => renderCatalog([], untyped(options))).toThrow(message)
})

it("warns of a root that is no folder, but not of a tenant's", async () => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {})
  onTestFinished(() => warn.mockRestore())
  const root = tempTree({ "a/SKILL.md": skillMd("a") })
  await using skills = await createSkills({ roots: [root, join(root, "typo")], watch: false })
  await skills.child({ roots: [join(root, "tenant")], watch: false })
  await createSkills({ roots: [join(root, "a", "SKILL.md")], watch: false }).then((other) => other.close())
  await vi.waitFor(() => expect(warn).toHaveBeenCalledTimes(2))
  expect(warn.mock.calls.map(([message]) => message).sort()).toEqual([
    expect.stringContaining("SKILL.md"),
    expect.stringContaining("typo")
  ])
  expect(await skills.list()).toHaveLength(1)
})

it("stops a run whose withSkills was spread without await", async () => {
  await using skills = await createSkills({ roots: [] })
  const settings = withSkills(skills)
  await expect(generateText({ model: new MockLanguageModelV3(), prompt: "Hello.", ...settings })).rejects.toThrow(
    "await withSkills"
  )
  expect(Object.keys(await settings)).toEqual(["tools", "prepareStep"])
})

it("says what a tool's definition lacks", () => {
  const tool = { name: "pay", description: "Pay.", parameters: z.object({}), handler: () => 1 }
  const define = (change: object) => () => defineTool({ ...tool, ...change })
  expect(define({ handler: undefined })).toThrow('The tool "pay" needs "handler".')
  expect(define({ handler: undefined, execute: () => 1 })).toThrow('has no option "execute"')
  expect(define({ parameters: { id: z.string() } })).toThrow("must be a Standard Schema")
})

it("says what form a conversation's messages and arguments take", async () => {
  await using skills = await createSkills({ roots: [] })
  const conversation = await skills.conversation()
  const message = { role: "user", content: "/a" }
  await expect(conversation.invoke(untyped(message))).rejects.toThrow("The message must be text.")
  await expect(conversation.recover(untyped([message]))).rejects.toThrow('{ role: "user", text }')
  const answerTo = async (input: unknown) => JSON.stringify(await conversation.call("load_skill", input))
  expect(await answerTo('{"name":"a"}')).toContain("they must be an object")
  expect(await answerTo({ name: 1 })).toContain("name: Expected string")
})
