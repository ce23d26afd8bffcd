/**
 * A conversation's tools as an `@effect/ai` toolkit.
 * @module
 */
import * as Tool from "@effect/ai/Tool"
import type * as Toolkit from "@effect/ai/Toolkit"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { textOf } from "../../agent/AgentTool.js"
import type { Conversation } from "../../agent/Conversation.js"
import { strictSchema } from "../../agent/portable.js"
import type { ToolDescription } from "../../skill/Skill.js"
import { refuseClash } from "../steps.js"

type AnyArguments = Schema.Struct<Record<never, never>>

type TextTool = Tool.Tool<
  string,
  {
    readonly parameters: AnyArguments
    readonly success: typeof Schema.String
    readonly failure: typeof Schema.String
    readonly failureMode: "return"
  }
>

/** No plain `string`, which would swallow the names of the host's own tools, and with them their types. */
type OurName = "find_skills" | "load_skill" | "read_skill_resource" | `${string}__${string}`

type Joined<Tools> = { readonly [Name in keyof Tools | OurName]: Name extends keyof Tools ? Tools[Name] : TextTool }

export interface Toolkits {
  /** Pass it as `toolkit`. It is built anew for each step, so a skill's tools appear once the skill is loaded. */
  readonly toolkit: Effect.Effect<Toolkit.WithHandler<Record<string, TextTool>>>
  /** The same, together with a toolkit of your own. */
  readonly toolkitWith: <Tools extends Record<string, Tool.Any>, E, R>(
    own: Effect.Effect<Toolkit.WithHandler<Tools>, E, R>
  ) => Effect.Effect<Toolkit.WithHandler<Joined<Tools>>, E, R>
}

// The schema shows the parameters and checks nothing: arguments that failed it would fail the whole generation.
export const toTool = ({ name, description, parameters }: ToolDescription): TextTool =>
  Tool.make(name, { description, success: Schema.String, failure: Schema.String, failureMode: "return" }).setParameters(
    Schema.Struct({}).annotations({ jsonSchema: strictSchema(parameters) })
  )

export const toolkitsOf = (conversation: Conversation): Toolkits => {
  const toolkit: Toolkits["toolkit"] = Effect.map(conversation.tools, (tools) => ({
    tools: Object.fromEntries(tools.map((tool) => [tool.name, toTool(tool)])),
    handle: (name, params) =>
      Effect.map(conversation.call(name, params), (result) => {
        const text = textOf(result)
        return { isFailure: result.isError, result: text, encodedResult: text }
      })
  }))
  return {
    toolkit,
    toolkitWith: (own) =>
      Effect.zipWith(own, toolkit, (theirs, ours) => {
        refuseClash(Object.values(ours.tools), Object.keys(theirs.tools))
        return {
          tools: { ...ours.tools, ...theirs.tools },
          // Each name goes to the toolkit that declared it, which the types cannot follow.
          handle: (name: string, params: never) =>
            Object.hasOwn(theirs.tools, name) ? theirs.handle(name, params) : ours.handle(name, params)
        }
      }) as never
  }
}
