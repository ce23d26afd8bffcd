/**
 * Providers for the built-in skills of a configuration.
 * @module
 */
import * as Effect from "effect/Effect"
import type * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import type { SkillProvider } from "../provider/Provider.js"
import { SecurityLevel } from "../skill/Skill.js"
import {
  type At,
  type ConfigurationError,
  decodeAt,
  type ProviderContext,
  problemAt,
  Unchecked
} from "./Configuration.js"

type Builtin = (
  json: unknown,
  at: At,
  context: ProviderContext
) => Effect.Effect<Layer.Layer<SkillProvider, unknown>, ConfigurationError>

const Policy = Schema.Record({ key: Schema.String, value: SecurityLevel })

/** Parts a raw skill's policy from its other options. Without a policy that fits its tools, nothing starts. */
const splitPolicy = Effect.fnUntraced(function* (
  json: unknown,
  at: At,
  tools: ReadonlyArray<{ readonly name: string }>
) {
  const { policy: given, ...rest } = yield* decodeAt(at, Unchecked, json)
  const names = tools.map(({ name }) => name)
  const advice = `Give ${names.join(", ")} each a level: SAFE, REQUIRES_HITL or BLOCKED`
  if (given === undefined) return yield* problemAt(at, `this skill is raw, and needs a "policy". ${advice}`)
  const policy = yield* decodeAt([...at, "policy"], Policy, given)
  const unknown = Object.keys(policy).find((name) => !names.includes(name))
  return unknown === undefined
    ? { policy, rest }
    : yield* problemAt([...at, "policy", unknown], `there is no such tool. ${advice}`)
})

// Each is imported when it is named, so that no command pays for the others.
const builtins: Readonly<Record<string, Builtin>> = {
  weather: Effect.fnUntraced(function* (json, at) {
    const { layer } = yield* Effect.promise(() => import("../builtins/weather/index.js"))
    const { Options } = yield* Effect.promise(() => import("../builtins/weather/openMeteo.js"))
    return layer(yield* decodeAt(at, Options, json))
  }),
  "pdf-extraction": Effect.fnUntraced(function* (json, at, { resolve }) {
    const { layer } = yield* Effect.promise(() => import("../builtins/pdf-extraction/index.js"))
    const { Options } = yield* Effect.promise(() => import("../builtins/pdf-extraction/tools.js"))
    const options = yield* decodeAt(at, Options, json)
    return layer({ ...options, folders: options.folders?.map(resolve) })
  }),
  "agent-browser": Effect.fnUntraced(function* (json, at) {
    const { layer } = yield* Effect.promise(() => import("../builtins/agent-browser/index.js"))
    const { Options } = yield* Effect.promise(() => import("../builtins/agent-browser/tool.js"))
    return layer(yield* decodeAt(at, Options, json))
  }),
  "raw-database": Effect.fnUntraced(function* (json, at, { resolve }) {
    const { layer, skill } = yield* Effect.promise(() => import("../builtins/raw-database/index.js"))
    const { Options } = yield* Effect.promise(() => import("../builtins/raw-database/Database.js"))
    const { policy, rest } = yield* splitPolicy(json, at, skill.tools)
    const options = yield* decodeAt(at, Options, rest)
    return layer({ ...options, policy, file: options.file && resolve(options.file) })
  }),
  "execution-debugging": Effect.fnUntraced(function* (json, at, { resolve }) {
    const { layer, skill } = yield* Effect.promise(() => import("../builtins/execution-debugging/index.js"))
    const { Options } = yield* Effect.promise(() => import("../builtins/execution-debugging/Sandbox.js"))
    const { policy, rest } = yield* splitPolicy(json, at, skill.tools)
    const { workspace, mounts, ...options } = yield* decodeAt(at, Options, rest)
    return layer({
      ...options,
      policy,
      workspace: typeof workspace === "string" ? resolve(workspace) : undefined,
      mounts: mounts?.map((mount) => ({ ...mount, path: resolve(mount.path) }))
    })
  })
}

export const builtinProvider = (name: string, json: unknown, context: ProviderContext): ReturnType<Builtin> => {
  const at = ["builtins", name]
  const builtin = Object.hasOwn(builtins, name) ? builtins[name] : undefined
  return builtin
    ? builtin(json, at, context)
    : problemAt(at, `there is no such built-in skill. Use one of: ${Object.keys(builtins).join(", ")}`)
}
