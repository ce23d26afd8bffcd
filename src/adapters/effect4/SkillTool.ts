/**
 * Making a tool from Schemas and a handler of Effect 4.
 * @module
 */
import * as Effect from "effect-4/Effect"
import * as Schema from "effect-4/Schema"
import * as SchemaIssue from "effect-4/SchemaIssue"
import type * as Scope from "effect-4/Scope"
import { checkKnownOptions } from "../../internal/options.js"
import { errorsToCollect, explainIssues } from "../../internal/problems.js"
import { definitionRules, NO_PARAMETERS, withRootInline } from "../../skill/definition.js"
import { toCore } from "./bridge.js"
import type { ToolHints } from "./data.js"
import { type CallContext, callContextFromCore } from "./services.js"
import { type Tool, toolFromCore } from "./Tool.js"

/** What `make` takes. */
export interface Definition<Name extends string, Params, Result, R> extends ToolHints {
  /** Letters, digits, `_` and `-`. A model sees it as `<skill>__<name>`. */
  readonly name: Name
  readonly description: string
  /** A struct. Its descriptions and constraints reach the model. */
  readonly parameters: Schema.ConstraintCodec<Params, unknown>
  readonly result: Schema.ConstraintCodec<Result, unknown>
  /** The message of a failure goes to the model, and that of a defect does not. A Scope lasts for the one call. */
  readonly handler: (params: Params, context: CallContext) => Effect.Effect<NoInfer<Result>, unknown, R>
}

// Unknown keys are refused, so that what an approver reads is all that the handler gets.
const strict = { onExcessProperty: "error" } as const

const toJsonSchema = (parameters: Schema.Constraint): Readonly<Record<string, unknown>> => {
  // Only a recursive Schema then needs a reference.
  const { schema, definitions } = Schema.toJsonSchemaDocument(parameters, {
    ...strict,
    referencePolicy: () => undefined
  })
  // Effect reads an empty struct as "anything but null", and model providers want an object.
  if (schema.not !== undefined && schema.type === undefined) return NO_PARAMETERS
  return Object.keys(definitions).length === 0 ? schema : withRootInline({ ...schema, $defs: definitions })
}

const refuseAnyKey = Schema.decodeUnknownEffect(Schema.Record(Schema.String, Schema.Never))
const format = SchemaIssue.makeFormatterStandardSchemaV1()

/**
 * A tool for a skill. What its handler requires becomes a requirement of the Layer that serves the skill.
 *
 * @example
 * ```ts
 * import { Effect, Schema } from "effect"
 * import { SkillTool } from "effect-skills-v4"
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
export const make = <const Name extends string, Params, Result, R = never>(
  definition: Definition<Name, Params, Result, R>
): Tool<Name, Params, Exclude<R, Scope.Scope>> => {
  checkKnownOptions("SkillTool.make", definition, definitionRules)
  const { parameters, result, handler, ...description } = definition
  const jsonSchema = toJsonSchema(parameters)
  // The JSON form is the one that the model is shown, in which a Date is text.
  const decodeJson = Schema.decodeUnknownEffect(Schema.toCodecJson(parameters), strict)
  const encode = Schema.encodeEffect(Schema.toCodecJson(result))
  const decode = (input: unknown): Effect.Effect<Params, Schema.SchemaError> =>
    Effect.andThen(
      jsonSchema === NO_PARAMETERS ? refuseAnyKey(input) : Effect.void,
      decodeJson(input, { errors: errorsToCollect(input) })
    )
  return toolFromCore({
    ...description,
    parameters: jsonSchema,
    prepare: (input) =>
      toCore(() =>
        Effect.mapBoth(decode(input), {
          onFailure: ({ issue }) => explainIssues(format(issue).issues),
          onSuccess: (params) => ({
            params,
            run: (context) =>
              toCore(() =>
                Effect.scoped(
                  Effect.flatMap(handler(params, callContextFromCore(context)), (value) => Effect.orDie(encode(value)))
                )
              )
          })
        })
      )
  })
}
