// A small service whose tenants write their own skills, approve their agents' refunds and see what is used.
// Run with: DATABASE_URL=postgres://… npx tsx examples/multi-tenant-service.ts
// It takes the tenant and the user from two headers, so it belongs behind a proxy that signs people in and sets them.
import { createServer } from "node:http"
import { HttpApi, HttpApiBuilder, HttpApiEndpoint, HttpApiGroup, HttpApiSchema, HttpServer } from "@effect/platform"
import { NodeHttpServer, NodeRuntime } from "@effect/platform-node"
import { Config, Context, Effect, Layer, RcMap, Schema } from "effect"
import {
  ApprovalRequest,
  Approver,
  ConversationState,
  filesProvider,
  grantApproval,
  makeConversation,
  parseSkill,
  pendingApprovals,
  runApproved,
  SkillDescriptor,
  SkillService,
  SkillTool,
  UsageEvent,
  UsageLog
} from "effect-skills"
import * as Postgres from "effect-skills/postgres"

/** What every tenant has. A bucket would take the same two functions. */
const houseFiles = new Map([
  ["tone/SKILL.md", "---\nname: tone\ndescription: Write to a customer.\n---\nBe brief and kind."]
])
const house = filesProvider({
  name: "house",
  list: Effect.sync(() => houseFiles.keys()),
  read: (path) => Effect.succeed(houseFiles.get(path))
})

const refund = SkillTool.make({
  name: "refund",
  description: "Refund an order.",
  parameters: Schema.Struct({ order: Schema.String }),
  result: Schema.String,
  handler: ({ order }, { caller }) => Effect.succeed(`Refunded ${order} for ${caller}.`)
})

/** A real service would write these to a table. */
const events: Array<UsageEvent> = []
const UsageLive = Layer.succeed(UsageLog, { record: (event) => Effect.sync(() => void events.push(event)) })

/** Each tenant's own skills over the house's, kept open while the tenant is active. */
class Tenants extends Effect.Service<Tenants>()("Tenants", {
  scoped: RcMap.make({
    idleTimeToLive: "10 minutes",
    lookup: (name: string) =>
      Layer.build(
        SkillService.layerChild({ name, providers: [{ layer: Postgres.layer({ namespace: name }), hostTools: true }] })
      )
  })
}) {}

const Who = Schema.Struct({
  "x-tenant": Schema.String.pipe(Schema.pattern(/^[a-z\d-]{1,40}$/)),
  "x-user": Schema.NonEmptyString
})

const asTenant = <A, E, R>({ "x-tenant": tenant }: typeof Who.Type, work: Effect.Effect<A, E, R | SkillService>) =>
  Effect.scoped(
    Effect.flatMap(Tenants, (tenants) => Effect.orDie(RcMap.get(tenants, tenant))).pipe(
      Effect.flatMap((built) => Effect.provideService(work, SkillService, Context.get(built, SkillService)))
    )
  )

class Refused extends Schema.TaggedError<Refused>()("Refused", { message: Schema.String }) {}
const refusing = <A, R>(work: Effect.Effect<A, Error, R>) =>
  Effect.mapError(work, ({ message }) => new Refused({ message }))

const Release = Schema.Struct({ release: Schema.optional(Schema.Number) })
const Upload = Schema.Struct({
  files: Schema.Record({ key: Schema.String, value: Schema.String }),
  ifRelease: Schema.optional(Schema.Int)
})
const ToolCall = Schema.Struct({
  tool: Schema.String,
  input: Schema.Unknown,
  state: Schema.optional(ConversationState)
})
const [name, id] = [HttpApiSchema.param("name", Schema.String), HttpApiSchema.param("id", Schema.String)]

const api = HttpApi.make("skills").add(
  HttpApiGroup.make("tenant")
    .add(HttpApiEndpoint.get("list", "/skills").setHeaders(Who).addSuccess(Schema.Array(SkillDescriptor)))
    .add(HttpApiEndpoint.post("check", "/check").setPayload(Schema.String).addSuccess(Schema.Array(Schema.String)))
    .add(HttpApiEndpoint.put("save", "/skills").setHeaders(Who).setPayload(Upload).addSuccess(Release))
    .add(HttpApiEndpoint.del("remove")`/skills/${name}`.setHeaders(Who).addSuccess(Release))
    .add(HttpApiEndpoint.post("call", "/calls").setHeaders(Who).setPayload(ToolCall).addSuccess(Schema.Unknown))
    .add(HttpApiEndpoint.get("inbox", "/approvals").setHeaders(Who).addSuccess(Schema.Array(ApprovalRequest)))
    .add(HttpApiEndpoint.post("approve")`/approvals/${id}`.setHeaders(Who).addSuccess(Schema.Unknown))
    .add(HttpApiEndpoint.get("usage", "/usage").setHeaders(Who).addSuccess(Schema.Array(UsageEvent)))
    .addError(Refused, { status: 422 })
)

const editBy = (who: typeof Who.Type): Postgres.EditOptions => ({ namespace: who["x-tenant"], author: who["x-user"] })

/** An id alone is enough to grant, so it must first be found in this tenant's own inbox. */
const approve = Effect.fn(function* (wanted: string) {
  if (!(yield* pendingApprovals()).some((request) => request.id === wanted))
    return yield* new Refused({ message: "No such request waits." })
  yield* grantApproval(wanted)
  return yield* runApproved(wanted)
})

const HandlersLive = HttpApiBuilder.group(api, "tenant", (handlers) =>
  handlers
    .handle("list", ({ headers }) =>
      asTenant(
        headers,
        Effect.flatMap(SkillService, (skills) => skills.list())
      )
    )
    .handle("check", ({ payload }) =>
      Effect.map(parseSkill(payload), ({ diagnostics }) => diagnostics.map(({ message }) => message))
    )
    .handle("save", ({ headers, payload: { files, ifRelease } }) =>
      refusing(Postgres.put(files, { ...editBy(headers), ifRelease }))
    )
    .handle("remove", ({ headers, path }) => refusing(Postgres.remove(path.name, editBy(headers))))
    // One of a model's tool calls. The agent's loop is elsewhere, and sends the state back with the next.
    .handle("call", ({ headers, payload: { tool, input, state } }) =>
      asTenant(
        headers,
        Effect.flatMap(makeConversation({ caller: headers["x-user"], state }), (conversation) =>
          Effect.all({ result: conversation.call(tool, input), state: conversation.state })
        )
      )
    )
    .handle("inbox", ({ headers }) => refusing(asTenant(headers, pendingApprovals())))
    .handle("approve", ({ headers, path }) => refusing(asTenant(headers, approve(path.id))))
    .handle("usage", ({ headers }) => Effect.sync(() => events.filter(({ tenant }) => tenant === headers["x-tenant"])))
)

const DatabaseLive = Layer.unwrapEffect(
  Effect.map(Config.redacted("DATABASE_URL"), (url) => Postgres.SkillDatabase.layer({ url }))
).pipe(Layer.tap((database) => Effect.provide(Postgres.migrate, database)))

const SkillsLive = SkillService.layer({
  providers: [house],
  hostTools: { tools: [refund], policy: { refund: "REQUIRES_HITL" } }
})

HttpApiBuilder.serve().pipe(
  HttpServer.withLogAddress,
  Layer.provide(HttpApiBuilder.api(api)),
  Layer.provide(HandlersLive),
  Layer.provide([Tenants.Default, Postgres.layerApprovalStore, Approver.layerCallback(() => "pending")]),
  Layer.provide([Layer.provide(SkillsLive, UsageLive), DatabaseLive]),
  Layer.provide(
    NodeHttpServer.layerConfig(createServer, {
      host: Config.succeed("127.0.0.1"),
      port: Config.withDefault(Config.integer("PORT"), 3000)
    })
  ),
  Layer.launch,
  NodeRuntime.runMain
)
