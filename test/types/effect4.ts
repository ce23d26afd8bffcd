// Compiled by test/api/v4.test.ts, in a project that has effect-skills-v4 and Effect 4.
import { Context, Data, Duration, Effect, Layer, Redacted, Schema, type Scope, type Stream } from "effect"
import {
  defineSkill,
  filesProvider,
  type InvalidOptions,
  MemoryProvider,
  type ProviderNameTaken,
  providerLayer,
  SecureSkill,
  SkillNotFound,
  SkillService,
  type Skills,
  SkillTool,
  SkillUnavailable
} from "effect-skills-v4"
import * as database from "effect-skills-v4/builtins/raw-database"
import { layerFetch } from "effect-skills-v4/http"
import { createSkills } from "effect-skills-v4/promise"

type Equal<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false
const exactly =
  <Expected>() =>
  <Actual>(_value: Actual, ..._same: Equal<Actual, Expected> extends true ? [] : [never]) => {}

class Shell extends Context.Service<Shell, string>()("Shell") {}
class Pool extends Context.Service<Pool, string>()("Pool") {}
class NoPool extends Data.TaggedError("NoPool") {}
declare const skills: Skills

const run = SkillTool.make({
  name: "run",
  description: "Run.",
  parameters: Schema.Struct({ command: Schema.String }),
  result: Schema.String,
  handler: ({ command }) =>
    Effect.andThen(
      Effect.scope,
      Shell.useSync((shell) => shell + command)
    )
})
const raw = defineSkill({ name: "shell", description: "A shell.", body: "", category: "raw", tools: [run] })
const secured = SecureSkill.make(raw, { run: ({ command }) => Effect.succeed(command === "ls" ? "SAFE" : "BLOCKED") })

// @ts-expect-error A raw skill needs a policy.
MemoryProvider.layer([raw])
// @ts-expect-error The same for `register`.
skills.register(raw)
// @ts-expect-error And for the Promise API.
;(await createSkills()).register({ ...raw, tools: [] })
// @ts-expect-error A policy names only tools that exist.
SecureSkill.make(raw, { walk: "SAFE" })
// @ts-expect-error The same for the host's tools.
SkillService.layer({ hostTools: { tools: [run], policy: { walk: "SAFE" } } })
// @ts-expect-error A built-in skill that is raw needs a policy too.
database.layer({ file: "shop.db" })
// @ts-expect-error The Promise API has no services to give.
createSkills({ providers: [MemoryProvider.layer([secured])] })
// @ts-expect-error An error takes the fields that the core's does.
new SkillNotFound({ name: "tides" })

database.layer({ file: "shop.db", policy: { query: ({ sql }) => (sql.includes("salary") ? "BLOCKED" : "SAFE") } })
exactly<boolean>()(new SkillUnavailable({ reason: "down" }).retryable)
exactly<ReadonlyArray<string>>()(new SkillNotFound({ skill: "tides" }).suggestions)
exactly<Stream.Stream<number>>()(skills.changes)
const caught = Effect.catchTag(skills.search("tides"), "QueryTooLong", ({ maximum }) => Effect.succeed(maximum))
caught satisfies Effect.Effect<unknown>

const own = providerLayer(Effect.andThen(Pool, Effect.fail(new NoPool())))
const site = layerFetch({ url: "https://example.com", token: Redacted.make("a"), timeout: Duration.seconds(1) })
exactly<Layer.Layer<SkillService, NoPool | InvalidOptions | ProviderNameTaken, Shell | Pool>>()(
  SkillService.layer({ providers: [MemoryProvider.layer([secured]), own, { layer: site, name: "site" }] })
)
exactly<Layer.Layer<SkillService, never, SkillService | Shell | Pool>>()(
  SkillService.layerChild({ providers: [filesProvider({ read: () => Pool })], hostTools: { tools: [run], policy: {} } })
)
exactly<Effect.Effect<string, NoPool | ProviderNameTaken, Pool | Scope.Scope>>()(skills.registerProvider(own))
const provided = Layer.provide(
  SkillService.layer({ providers: [MemoryProvider.layer([secured])] }),
  Layer.succeed(Shell, "sh")
)
exactly<Layer.Layer<SkillService>>()(provided)
