import { Effect, FastCheck as fc, Schema } from "effect"
import { describe, expect, it } from "vitest"
import { z } from "zod"
import { defineTool } from "../../src/adapters/promise/index.js"
import { openApiSchema, strictSchema, takingPortable } from "../../src/agent/portable.js"
import { SecureSkill, SkillTool } from "../../src/index.js"
import { withoutReferences } from "../../src/skill/parameters.js"
import { acceptedToolName } from "../../src/skill/Tool.js"
import { checkOpenApi, checkStrict } from "../adapters/wire/server.js"
import { clientOf, skill, talk } from "./support.js"

const echo = (parameters) => defineTool({ name: "echo", description: "Echo.", parameters, handler: (input) => input })
const withTool = (tool, options?) => clientOf([skill("a", { category: "standard", tools: [tool] })], options)

describe("a blank for an optional argument", () => {
  const tool = echo(
    z.object({
      id: z.string().nullable(),
      count: z.number().optional(),
      note: z.string().optional(),
      owner: z.string().nullable().optional(),
      code: z
        .string()
        .refine((text) => text.length === 3)
        .optional(),
      rows: z.array(z.object({ size: z.number().default(7) })).optional()
    })
  )

  it.each([
    [{ count: null, note: null, rows: null }, {}],
    [{ count: "", code: "" }, {}],
    [
      { count: null, note: "", owner: null },
      { note: "", owner: null }
    ],
    [{ rows: [{ size: null }, { size: 1 }, { size: "" }] }, { rows: [{ size: 7 }, { size: 1 }, { size: 7 }] }]
  ])("is absent only where the schema refuses it: %j", async (given, taken) => {
    const skills = await withTool(tool)
    expect(await skills.callTool("a", "echo", { id: null, ...given })).toEqual({ id: null, ...taken })
  })

  it("hides no other mistake, and stands in for no required argument", async () => {
    const skills = await withTool(echo(z.object({ id: z.number(), count: z.number().optional() })))
    const { message } = await skills.callTool("a", "echo", { id: null, count: null }).catch((error) => error)
    expect([message.includes("id:"), message.includes("count:")]).toEqual([true, false])
  })

  it("is gone from what the approver reads", async () => {
    const asked = []
    const raw = SecureSkill.make(skill("a", { category: "raw", tools: [tool] }), { echo: "REQUIRES_HITL" })
    const skills = await clientOf([raw], { approve: ({ input }) => asked.push(input) > 0 })
    await skills.callTool("a", "echo", { id: "x", count: null })
    expect(asked).toEqual([{ id: "x" }])
  })

  it("costs as few decodings in a long list as in a short one", async () => {
    let decodings = 0
    const counting = { ...tool, prepare: (input) => Effect.suspend(() => ++decodings && tool.prepare(input)) }
    await (await withTool(counting)).callTool("a", "echo", { id: "x", rows: Array(2000).fill({ size: null }) })
    expect(decodings).toBe(3)
  })
})

describe("references", () => {
  it("reach no model, from Effect or from Zod", async () => {
    const Tree = z.object({
      get children() {
        return z.array(Tree)
      }
    })
    const parameters = Schema.Struct({ count: Schema.Int, $ref: Schema.Boolean })
    const tools = [
      echo(Tree),
      SkillTool.make({
        name: "b",
        description: "B.",
        parameters,
        result: Schema.Null,
        handler: () => Effect.succeed(null)
      })
    ]
    const conversation = await talk(await clientOf([skill("a", { category: "standard", tools })]))
    await conversation.say("load_skill", { name: "a" })
    const [tree, counted] = (await conversation.tools()).slice(3).map((each) => each.parameters)
    expect(tree.properties.children.items).toEqual({
      type: "object",
      description: expect.stringContaining("same shape")
    })
    expect(counted).toMatchObject({ properties: { count: { type: "integer" }, $ref: { type: "boolean" } } })
    expect(counted).not.toHaveProperty("$defs")
  })

  it("do not double the schema at each level", () => {
    const pair = (level) => ({
      type: "object",
      properties: { a: { $ref: `#/$defs/${level}` }, b: { $ref: `#/$defs/${level}` } }
    })
    const $defs = Object.fromEntries(Array.from({ length: 40 }, (_, level) => [level, pair(level + 1)]))
    expect(JSON.stringify(withoutReferences({ ...pair(0), $defs })).length).toBeLessThan(50_000)
  })
})

describe("a portable schema", () => {
  const leaves = [
    ...[
      z.string(),
      z.email(),
      z.url(),
      z.int().positive(),
      z.number().multipleOf(5),
      z.boolean(),
      z.null(),
      z.unknown()
    ],
    ...[z.enum(["a", "b"]), z.literal(1), z.literal([1, "a", null]), z.object({}), z.looseObject({ a: z.string() })]
  ]
  const { object } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(...leaves),
      tie("object"),
      tie("value").map((each) => z.array(each)),
      tie("value").map((each) => z.record(z.string(), each)),
      tie("value").map((each) => each.nullable().describe("Either.")),
      fc.tuple(tie("value"), tie("value")).map((both) => z.union(both)),
      fc.tuple(tie("value"), tie("value")).map((both) => z.tuple(both)),
      fc.tuple(tie("object"), tie("object")).map((both) => z.intersection(...both))
    ),
    property: fc.tuple(tie("value"), fc.boolean()).map(([each, isOptional]) => (isOptional ? each.optional() : each)),
    object: fc.tuple(tie("property"), tie("property")).map(([a, b]) => z.object({ a, b }))
  }))

  it("is valid in OpenAI's strict mode and for Gemini, whatever the host wrote", () => {
    const check = (schema) => {
      const parameters = withoutReferences(z.toJSONSchema(schema, { io: "input", reused: "ref" }))
      checkStrict(strictSchema(parameters))
      checkOpenApi(openApiSchema(parameters))
      expect(strictSchema(parameters).required).toEqual(["a", "b"])
    }
    fc.assert(fc.property(object, check), { seed: 16, numRuns: 150 })
  })

  it("keeps descriptions and bounds, and tells the rest in words", () => {
    const { parameters } = echo(z.object({ step: z.number().max(9).multipleOf(3).describe("A step.").optional() }))
    expect(strictSchema(parameters).properties.step).toEqual({
      anyOf: [{ type: "number", maximum: 9 }, { type: "null" }],
      description: "A step. (multipleOf: 3)"
    })
  })

  it("tells leaving an argument out from setting it to null, and reads JSON text only where it asked for it", () => {
    const { parameters } = echo(
      z.object({
        owner: z.string().nullable().optional(),
        data: z.unknown(),
        tags: z.record(z.string(), z.int()),
        text: z.string()
      })
    )
    expect(strictSchema(parameters).properties.owner.anyOf).toContainEqual({ type: "string", enum: ["(omit)"] })
    const taken = (input) => takingPortable({ parameters, run: (restored) => restored }).run(input)
    expect(taken({ owner: "(omit)", data: "[1]", tags: '{"a":1}', text: "[1]" })).toEqual({
      data: [1],
      tags: { a: 1 },
      text: "[1]"
    })
    const unchanged = { owner: null, data: "[not JSON", tags: { a: 1 }, text: "(omit)" }
    expect(taken(unchanged)).toEqual(unchanged)
  })
})

it("gives each tool a name of its own that providers accept, and leaves an accepted one as it is", () => {
  const long = "t".repeat(59)
  const given = ["pdf__read", "1password__get", "数据__get", "数学__get", `1ab__${long}`, `2ab__${long}`]
  const names = given.map(acceptedToolName)
  expect(names.slice(0, 2)).toEqual(["pdf__read", "_1password__get"])
  expect(new Set(names.filter((name) => /^[a-z_][\w-]{0,63}$/.test(name))).size).toBe(given.length)
  expect(names.map(acceptedToolName)).toEqual(names)
})
