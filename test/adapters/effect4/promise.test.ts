import { once } from "node:events"
import { createServer } from "node:http"
import { HumanMessage, SystemMessage } from "@langchain/core/messages"
import * as Duration from "effect-4/Duration"
import * as Effect from "effect-4/Effect"
import * as Redacted from "effect-4/Redacted"
import { expect, it, onTestFinished } from "vitest"
import { z } from "zod"
import { withSkills } from "../../../src/adapters/effect4/ai-sdk.js"
import * as browser from "../../../src/adapters/effect4/builtins/agent-browser.js"
import * as execution from "../../../src/adapters/effect4/builtins/execution-debugging.js"
import { builtins } from "../../../src/adapters/effect4/builtins/index.js"
import * as pdf from "../../../src/adapters/effect4/builtins/pdf-extraction.js"
import * as database from "../../../src/adapters/effect4/builtins/raw-database.js"
import * as weather from "../../../src/adapters/effect4/builtins/weather.js"
import * as V4 from "../../../src/adapters/effect4/index.js"
import { skillsMiddleware } from "../../../src/adapters/effect4/langchain.js"
import { createSkills, defineTool, filesProvider, type SkillsOptions } from "../../../src/adapters/effect4/promise.js"
import * as git from "../../../src/adapters/effect4/sources/git.js"
import * as http from "../../../src/adapters/effect4/sources/http.js"
import * as mcp from "../../../src/adapters/effect4/sources/mcp-client.js"
import * as postgres from "../../../src/adapters/effect4/sources/postgres.js"
import { kit, namesOf, pinned, plain } from "./support.js"

const open = async (options: SkillsOptions = {}) => {
  const skills = await createSkills({ providers: [V4.MemoryProvider.layer([plain("tides")])], ...options })
  onTestFinished(skills.close)
  return skills
}

/** The rejection, once Effect 4 has run it. */
const yielded = async (promise: Promise<unknown>) =>
  Effect.runPromise(Effect.flip((await promise.catch((error) => error)) as Effect.Effect<never, Error>))

it("takes Layers and tools of Effect 4, in a child too, and rejects with its errors", async () => {
  const parent = await open({ approve: () => "pending", approval: { expiresAfter: Duration.hours(1) } })
  const skills = await parent.child({ providers: [{ layer: V4.providerLayer(pinned("winds")) }] })
  const secured = V4.SecureSkill.make(
    kit("raw", () => Effect.succeed("done")),
    { act: "REQUIRES_HITL" }
  )
  await skills.register(secured)
  const added = await skills.registerProvider(V4.providerLayer(pinned("waves")))
  expect(namesOf(await skills.list())).toEqual(["kit", "tides", "waves", "winds"])
  await added.close()
  expect(await yielded(skills.listResources("winds"))).toBeInstanceOf(V4.ResourceListingNotSupported)
  expect(await yielded(skills.callTool("kit", "act", {}))).toBeInstanceOf(V4.ApprovalPending)
  const [{ id }] = await skills.pendingApprovals()
  await skills.grantApproval(id)
  expect(await skills.runApproved(id)).toBe("done")
  expect(await skills.prompt({ names: ["kit"] })).not.toContain("tides")
  const conversation = await skills.conversation({ onLoad: () => Effect.succeed("Replaced.") })
  expect(await conversation.invoke("/tides")).toContain("Replaced.")
})

it("knows the package's errors when an async handler or store throws them", async () => {
  const act = defineTool({
    name: "act",
    description: "Act.",
    parameters: z.object({}),
    handler: async (_, { files }) => {
      const error = await files.get("absent").catch((thrown) => thrown)
      throw error instanceof V4.SkillNotFound ? new V4.SkillUnavailable({ reason: "secret.internal is down" }) : error
    }
  })
  const read = () => {
    throw new V4.SkillAccessDenied({ reason: "no key" })
  }
  const skills = await open({
    providers: [V4.MemoryProvider.layer([{ ...plain("kit"), category: "standard", tools: [act] }])]
  })
  expect((await yielded(skills.callTool("kit", "act", {}))).message).toContain("a source of skills is not answering")
  const store = await open({ providers: [filesProvider({ names: ["tides"], read })] })
  // An error that the core did not know would be an outage that may pass.
  expect(await yielded(store.get("tides"))).toMatchObject({ retryable: false, reason: expect.stringMatching(/no key/) })
})

it("gives a client to the AI SDK and to LangChain", async () => {
  const skills = await open()
  const { prepareStep } = await withSkills(skills)
  expect(JSON.stringify(await prepareStep({ messages: [{ role: "user", content: "Hi" }] }))).toContain("About tides.")
  const request = { messages: [new HumanMessage("Hi")], systemMessage: new SystemMessage(""), tools: [], runtime: {} }
  const shown = (options?: Parameters<typeof skillsMiddleware>[1]) =>
    skillsMiddleware(skills, options).wrapModelCall(request, ({ systemMessage }) => systemMessage.text)
  expect(await shown()).toContain("About tides.")
  await expect(shown(() => ({ filter: () => Effect.succeed(false) as never }))).rejects.toThrow("or an Effect")
  expect(() => skillsMiddleware(Promise.resolve(skills) as never)).toThrow("Is an await missing?")
})

it("reads a Redacted and a Duration of Effect 4, however deep in the options", async () => {
  const keys = new Set()
  const server = createServer((request, response) => {
    keys.add(request.headers["x-key"])
    response.writeHead(404).end()
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => void server.close())
  const url = `http://127.0.0.1:${(server.address() as { port: number }).port}`
  const site = (key: string) => ({
    url,
    headers: { "x-key": Redacted.make(key) },
    poll: Duration.hours(1),
    cache: false
  })
  await (await open({ urls: [site("one")], providers: [http.layerFetch(site("two"))] })).list()
  expect(keys).toEqual(new Set(["one", "two"]))
})

it("serves each built-in skill, under a policy of Effects, and makes its own errors Effect 4's", async () => {
  const policy = {
    run_command: ({ command }) => Effect.succeed(command === "echo 42" ? "SAFE" : "BLOCKED")
  } satisfies execution.Policy
  const providers = [browser.layer(), execution.layerUnsafe({ policy }), pdf.layer(), weather.layer()]
  const skills = await open({ providers: [...providers, database.layer({ file: "none.db", policy: {} })] })
  expect(builtins.map(({ importPath }) => importPath)).toEqual(
    namesOf(await skills.list()).map((name) => `effect-skills-v4/builtins/${name}`)
  )
  const run = (command: string) => skills.callTool("execution-debugging", "run_command", { command })
  expect(await run("echo 42")).toMatchObject({ stdout: "42\n" })
  expect(await yielded(run("echo 43"))).toBeInstanceOf(V4.ToolBlocked)
  const { cause } = await yielded(skills.callTool("pdf-extraction", "extract_text", { path: "a.pdf" }))
  expect(await yielded(Promise.reject(cause))).toMatchObject({ _tag: "PdfError", reason: expect.any(String) })
})

it("fails with InvalidOptions from each source", async () => {
  const wrong = { timeout: Duration.zero } as never
  const opened = await postgres.openDatabase({ url: "postgres://127.0.0.1/none", poll: false })
  onTestFinished(opened.close)
  const sources = [git.layerNode, mcp.layer, postgres.layerUrl, opened.provider, execution.layer]
  for (const source of sources)
    expect(await yielded(createSkills({ providers: [source(wrong)] }))).toBeInstanceOf(V4.InvalidOptions)
  expect(await yielded(opened.publish([git.layerNode(wrong)]))).toBeInstanceOf(V4.InvalidOptions)
  expect(await yielded(postgres.openDatabase(wrong))).toBeInstanceOf(V4.InvalidOptions)
})
