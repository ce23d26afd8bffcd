// Compiled by compile.test.ts, and never run. Each @ts-expect-error fails that test if its line compiles.
import { Context, Effect, Layer, Schema } from "effect"
import {
  defineSkill,
  MemoryProvider,
  type ProviderNameTaken,
  type ResourceListingNotSupported,
  SecureSkill,
  type SkillProvider,
  SkillService,
  type Skills,
  SkillTool
} from "effect-skills"
import { createSkills, defineTool, type SkillsClient } from "effect-skills/promise"
import { expectTypeOf } from "vitest"
import { z } from "zod"

class Db extends Context.Tag("Db")<Db, string>() {}
class Mail extends Context.Tag("Mail")<Mail, string>() {}
declare const skills: Skills
declare const client: SkillsClient
declare const failing: Layer.Layer<SkillProvider, "boom", Mail>

const text = { name: "db", description: "A database.", body: "" }
const about = { description: "", result: Schema.String }
const query = SkillTool.make({
  ...about,
  name: "query",
  parameters: Schema.Struct({ sql: Schema.String }),
  handler: () => Db
})
const notify = SkillTool.make({
  ...about,
  name: "notify",
  parameters: Schema.Struct({ to: Schema.Number }),
  handler: () => Effect.zipRight(Effect.scope, Mail)
})
const raw = defineSkill({ ...text, category: "raw", tools: [query, notify] })

// @ts-expect-error: a raw skill must be wrapped
skills.register(raw)
// @ts-expect-error: a raw skill must be wrapped
MemoryProvider.layer([text, raw])
// @ts-expect-error: a raw skill must be wrapped, even without tools
client.register({ ...text, category: "raw" })
// @ts-expect-error: a skill with tools must state its category
skills.register({ ...text, tools: [query] })
// @ts-expect-error: a misspelt category
defineSkill({ ...text, category: "standrad", tools: [query] })
// @ts-expect-error: a policy for a tool that the skill lacks
SecureSkill.make(raw, { query: "SAFE", drop: "SAFE" })
// @ts-expect-error: a misspelt level
SecureSkill.make(raw, { query: "safe" })
// @ts-expect-error: a rule gets its own tool's arguments
SecureSkill.make(raw, { notify: ({ sql }) => (sql ? "SAFE" : "BLOCKED") })
// @ts-expect-error: a handler must give the declared result
SkillTool.make({ ...about, name: "x", parameters: Schema.Struct({}), handler: () => Effect.succeed(1) })

const secured = SecureSkill.make(raw, { query: ({ sql }) => (sql.length < 9 ? "SAFE" : "BLOCKED") })
// @ts-expect-error: the Promise entry point cannot provide a handler's requirements
client.register(secured)

const erase = defineTool({
  name: "erase",
  description: "",
  parameters: z.object({ id: z.number() }),
  handler: ({ id }) => id.toFixed()
})
client.register(
  SecureSkill.make({ ...text, category: "raw", tools: [erase] }, { erase: ({ id }) => (id > 0 ? "SAFE" : "BLOCKED") })
)
client.register(SecureSkill.make({ ...text, category: "raw" }, {}))

const plain = MemoryProvider.layer([text])
expectTypeOf(MemoryProvider.layer([text, secured])).toEqualTypeOf<Layer.Layer<SkillProvider, never, Db | Mail>>()
expectTypeOf(SkillService.layer()).toEqualTypeOf<Layer.Layer<SkillService>>()
expectTypeOf(SkillService.layer({ providers: [plain, { layer: plain, rank: 1 }] })).toEqualTypeOf<
  Layer.Layer<SkillService>
>()
expectTypeOf(SkillService.layer({ providers: [{ layer: plain, name: "x" }] })).toEqualTypeOf<
  Layer.Layer<SkillService, ProviderNameTaken>
>()
expectTypeOf(
  SkillService.layer({
    providers: [plain, failing, MemoryProvider.layer([{ ...text, category: "standard", tools: [query] }])]
  })
).toEqualTypeOf<Layer.Layer<SkillService, "boom", Db | Mail>>()
expectTypeOf(Layer.provide(SkillService.layerChild({ providers: [plain] }), SkillService.layer())).toEqualTypeOf<
  Layer.Layer<SkillService>
>()
expectTypeOf<ResourceListingNotSupported>().toExtend<Effect.Effect.Error<ReturnType<Skills["listResources"]>>>()
expectTypeOf<ResourceListingNotSupported>().not.toExtend<Effect.Effect.Error<ReturnType<Skills["get"]>>>()

const hostTools = { tools: [query, notify] }
expectTypeOf(
  SkillService.layer({ hostTools: { ...hostTools, policy: { query: ({ sql }) => (sql ? "SAFE" : "BLOCKED") } } })
).toEqualTypeOf<Layer.Layer<SkillService, never, Db | Mail>>()
// @ts-expect-error: a policy for a tool that the host does not offer
SkillService.layer({ hostTools: { ...hostTools, policy: { qeury: "SAFE" } } })
// @ts-expect-error: the host's tools need a policy
SkillService.layer({ hostTools })
createSkills({ hostTools: { tools: [erase], policy: { erase: ({ id }) => (id > 0 ? "SAFE" : "BLOCKED") } } })
// @ts-expect-error: a policy for a tool that the host does not offer
client.child({ hostTools: { tools: [erase], policy: { earse: "SAFE" } } })
// @ts-expect-error: the Promise API cannot provide what a handler requires
createSkills({ hostTools: { ...hostTools, policy: {} } })
