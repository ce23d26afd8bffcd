/**
 * `defineTool`: a skill's tool from a Standard Schema and an async handler.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { anything, callback, checkOptions, flag, type Rules } from "../../internal/options.js"
import { explainIssues } from "../../internal/problems.js"
import type { Resource, SkillDefinition, ToolHints } from "../../skill/Skill.js"
import type { CallContext, CallOrigin, Tool } from "../../skill/Tool.js"
import { runIn } from "./Handle.js"

type Validation<A> =
  | { readonly value: A; readonly issues?: undefined }
  | {
      readonly issues: ReadonlyArray<{
        readonly message: string
        readonly path?: ReadonlyArray<PropertyKey | { readonly key: PropertyKey }> | undefined
      }>
    }

/** The part of Standard Schema that is used here. Zod, Valibot and ArkType schemas fit it. */
export interface StandardSchema<A> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Validation<A> | Promise<Validation<A>>
    readonly jsonSchema?: { readonly input: (options: { readonly target: "draft-2020-12" }) => Record<string, unknown> }
  }
}

/** What an async handler knows about its call. */
export interface HandlerContext extends CallOrigin {
  readonly callId: string
  /** The skills that this call's conversation has loaded. */
  readonly loaded?: CallContext["loaded"]
  /** Aborts when the call is cancelled. */
  readonly signal: AbortSignal
  /** The skills that this call's model may read. */
  readonly files: {
    readonly get: (name: string) => Promise<SkillDefinition>
    readonly listResources: (name: string) => Promise<ReadonlyArray<Resource>>
    readonly readResource: (name: string, path: string) => Promise<Uint8Array>
  }
}

/** What `defineTool` takes. */
export interface ToolDefinition<Name extends string, Params> extends ToolHints {
  readonly name: Name
  readonly description: string
  readonly parameters: StandardSchema<Params>
  /** Needed only where `parameters` cannot give its own JSON Schema. */
  readonly jsonSchema?: Readonly<Record<string, unknown>> | undefined
  /** Gives anything that JSON can hold. The message of what it throws goes to the model. */
  readonly handler: (params: Params, context: HandlerContext) => unknown
}

const runHandler = Effect.fnUntraced(function* (
  { files, ...origin }: CallContext,
  handle: (context: HandlerContext) => unknown
): Effect.fn.Return<unknown, unknown> {
  const run = runIn(yield* Effect.context<never>())
  const result = yield* Effect.tryPromise({
    try: async (signal) =>
      handle({
        ...origin,
        signal,
        files: {
          get: (name) => run(files.get(name), signal),
          listResources: (name) => run(files.listResources(name), signal),
          readResource: (name, path) => run(files.readResource(name, path), signal)
        }
      }),
    catch: (thrown) => thrown
  })
  return JSON.parse(JSON.stringify(result) ?? "null")
})

const rules: Rules<ToolDefinition<string, unknown>> = {
  name: anything,
  description: anything,
  parameters: [Predicate.hasProperty("~standard"), "a Standard Schema, such as Zod's z.object({ … })"],
  jsonSchema: [Predicate.isRecord, "an object"],
  handler: callback,
  readOnly: flag,
  destructive: flag,
  openWorld: flag
}

/**
 * A tool from a Standard Schema and an async handler.
 *
 * @example
 * ```ts
 * import { defineTool } from "effect-skills/promise"
 * import { z } from "zod"
 *
 * const add = defineTool({
 *   name: "add",
 *   description: "Add two numbers.",
 *   parameters: z.object({ left: z.number(), right: z.number() }),
 *   handler: ({ left, right }) => left + right
 * })
 * ```
 */
export const defineTool = <const Name extends string, Params>(
  definition: ToolDefinition<Name, Params>
): Tool<Name, Params> => {
  checkOptions("defineTool", definition, rules)
  for (const key of ["parameters", "handler"] as const)
    if (definition[key] === undefined) throw new TypeError(`The tool "${definition.name}" needs "${key}".`)
  const {
    parameters: { "~standard": schema },
    jsonSchema = schema.jsonSchema?.input({ target: "draft-2020-12" }),
    handler,
    ...description
  } = definition
  if (jsonSchema === undefined)
    throw new TypeError(`The schema of tool "${description.name}" cannot give a JSON Schema. Pass one as "jsonSchema".`)
  const { $schema: _dialect, ...parameters } = jsonSchema
  return {
    ...description,
    parameters,
    prepare: Effect.fnUntraced(function* (input) {
      const result = yield* Effect.promise(async () => schema.validate(input))
      if (result.issues !== undefined) return yield* Effect.fail(explainIssues(result.issues))
      return {
        params: result.value,
        run: (context: CallContext) => runHandler(context, (given) => handler(result.value, given))
      }
    })
  }
}
