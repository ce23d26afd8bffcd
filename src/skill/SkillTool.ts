/**
 * Making a tool from Effect Schemas and a handler.
 * @module
 */
import * as Effect from "effect/Effect"
import * as JSONSchema from "effect/JSONSchema"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { checkKnownOptions } from "../internal/options.js"
import { errorsToCollect, explainProblems } from "../internal/problems.js"
import { definitionRules, NO_PARAMETERS, withRootInline } from "./definition.js"
import type { ToolHints } from "./Skill.js"
import type { CallContext, Tool } from "./Tool.js"

/** What `make` takes. */
export interface Definition<Name extends string, Params, ParamsJson, Result, ResultJson, R> extends ToolHints {
  /** Letters, digits, `_` and `-`. A model sees it as `<skill>__<name>`. */
  readonly name: Name
  readonly description: string
  /** A struct. Its descriptions and constraints reach the model. */
  readonly parameters: Schema.Schema<Params, ParamsJson>
  readonly result: Schema.Schema<Result, ResultJson>
  /** The message of a failure goes to the model, and that of a defect does not. A Scope lasts for the one call. */
  readonly handler: (params: Params, context: CallContext) => Effect.Effect<NoInfer<Result>, unknown, R>
}

const toJsonSchema = <A, I>(schema: Schema.Schema<A, I>): Record<string, unknown> => {
  const { $schema: _dialect, ...json }: Record<string, unknown> = {
    ...JSONSchema.make(schema, { target: "jsonSchema2020-12" })
  }
  // Effect reads an empty struct as "any object or array", and model providers want an object.
  return json.$id === "/schemas/%7B%7D" || json.$id === "/schemas/{}" ? NO_PARAMETERS : withRootInline(json)
}

/**
 * A tool for a skill. What its handler requires becomes a requirement of the Layer that serves the skill.
 *
 * @example
 * ```ts
 * import { Effect, Schema } from "effect"
 * import { SkillTool } from "effect-skills"
 *
 * const add = SkillTool.make({
 *   name: "add",
 *   description: "Add two numbers.",
 *   parameters: Schema.Struct({ left: Schema.Finite, right: Schema.Finite }),
 *   result: Schema.Finite,
 *   handler: ({ left, right }) => Effect.succeed(left + right)
 * })
 * ```
 */
export const make = <const Name extends string, Params, ParamsJson, Result, ResultJson, R = never>(
  definition: Definition<Name, Params, ParamsJson, Result, ResultJson, R>
): Tool<Name, Params, Exclude<R, Scope.Scope>> => {
  checkKnownOptions("SkillTool.make", definition, definitionRules)
  const { parameters, result, handler, ...description } = definition
  // Unknown keys are refused, so that what an approver reads is all that the handler gets.
  const decode = Schema.decodeUnknown(parameters, { onExcessProperty: "error" })
  const encode = Schema.encode(result)
  return {
    ...description,
    parameters: toJsonSchema(parameters),
    prepare: (input) =>
      Effect.mapBoth(decode(input, { errors: errorsToCollect(input) }), {
        onFailure: (failure) => explainProblems(ParseResult.ArrayFormatter.formatErrorSync(failure)),
        onSuccess: (params) => ({
          params,
          run: (context) =>
            Effect.scoped(Effect.flatMap(handler(params, context), (value) => Effect.orDie(encode(value))))
        })
      })
  }
}
