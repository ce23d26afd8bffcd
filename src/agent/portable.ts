/**
 * A tool's parameters in the part of JSON Schema that model providers accept, and the way back for the arguments.
 *
 * OpenAI's strict mode wants every property required and every object closed. So an optional argument becomes one
 * that may be `null`, and an object with free keys travels as JSON text.
 * @module
 */
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import { perObject } from "../internal/frozen.js"
import {
  alternativesOf,
  asList,
  editArguments,
  itemsOf,
  type JsonSchema,
  type Property,
  propertiesOf
} from "../skill/parameters.js"
import type { AgentTool } from "./AgentTool.js"

/** Gemini reads a part of OpenAPI, which has `nullable` and no null type, and it leaves out what is optional. */
type Form = "strict" | "openapi"

/** For an optional argument whose `null` means something else, such as "clear this field". */
const OMIT = "(omit)"

const KEPT = ["minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"]
/** Some provider refuses each of these, or some of its values, so the model is told of them in words. */
const TOLD = ["exclusiveMinimum", "exclusiveMaximum", "multipleOf", "uniqueItems", "format", "pattern", "default"]

const hasFreeKeys = ({ properties, additionalProperties, patternProperties }: JsonSchema): boolean =>
  patternProperties !== undefined ||
  (additionalProperties === undefined ? properties === undefined : additionalProperties !== false)

const travelsAsText = (shape: JsonSchema): boolean =>
  shape.type === undefined || (shape.type === "object" && (hasFreeKeys(shape) || propertiesOf(shape).length === 0))

const needsOmit = ({ schema, isOptional }: Property): boolean =>
  isOptional && alternativesOf(schema).some(({ type }) => type === undefined || type === "null")

const described = (schema: JsonSchema, ...sentences: ReadonlyArray<unknown>): JsonSchema => {
  const description = [...new Set([...sentences, schema.description].filter(Predicate.isString))].join(" ")
  return description === "" ? schema : { ...schema, description }
}

const objectOf = (shape: JsonSchema, form: Form): JsonSchema => {
  const all = propertiesOf(shape)
  return {
    type: "object",
    properties: Object.fromEntries(all.map(([name, property]) => [name, convert(property, form)])),
    required: all.filter(([, { isOptional }]) => form === "strict" || !isOptional).map(([name]) => name),
    ...(form === "strict" && { additionalProperties: false })
  }
}

const shapesFor = (shape: JsonSchema, form: Form): ReadonlyArray<JsonSchema> => {
  const { type, description, title: _title, ...rest } = shape
  if (type === undefined)
    return [
      described({ type: "string" }, description, "Give an object or a list as JSON text."),
      ...["number", "boolean", "null"].map((each) => ({ type: each }))
    ]
  if (travelsAsText(shape)) {
    const fitting = Object.keys(rest).length > 0 ? `, to this schema: ${JSON.stringify(rest)}` : ""
    return [described({ type: "string" }, description, `An object as JSON text${fitting}.`)]
  }
  if (type === "null") return [{ type }]
  const keepsEnum = form === "strict" || type === "string"
  const present = (keys: ReadonlyArray<string>): Array<string> => keys.filter((key) => shape[key] !== undefined)
  const told = present(keepsEnum ? TOLD : [...TOLD, "enum"]).map((key) => `${key}: ${JSON.stringify(shape[key])}`)
  const simple = {
    type,
    ...Object.fromEntries(present(keepsEnum ? ["enum", ...KEPT] : KEPT).map((key) => [key, shape[key]])),
    ...(type === "object" && objectOf(shape, form)),
    ...(type === "array" && { items: convert({ schema: itemsOf(shape), isOptional: false }, form) })
  }
  return [described(simple, description, told.length > 0 ? `(${told.join(", ")})` : undefined)]
}

const convert = (property: Property, form: Form): JsonSchema => {
  const own = alternativesOf(property.schema).flatMap((shape) => shapesFor(shape, form))
  const isNullable = own.some(({ type }) => type === "null")
  const others = own.filter(({ type }) => type !== "null")
  const [first = { type: "string" }] = others
  const { description, ...bare } = first
  const isUnion = others.length > 1
  // One shape's description already starts with the property's.
  const isSaid = !isUnion && Predicate.isString(description) && description.startsWith(`${property.schema.description}`)
  const words = [isSaid ? undefined : property.schema.description, isUnion ? undefined : description]
  const shapes = isUnion ? others : [bare]
  if (form === "openapi")
    return described({ ...(isUnion ? { anyOf: others } : bare), ...(isNullable && { nullable: true }) }, ...words)
  const anyOf = [
    ...shapes,
    ...(isNullable || property.isOptional ? [{ type: "null" }] : []),
    ...(needsOmit(property) ? [{ type: "string", enum: [OMIT] }] : [])
  ]
  const omit = needsOmit(property) ? `Give "${OMIT}" to leave it out.` : undefined
  return described(anyOf.length > 1 ? { anyOf } : bare, ...words, omit)
}

/** Whether `strictSchema` is valid in strict mode. Arguments whose own names are free cannot be made so. */
export const canBeStrict = (parameters: JsonSchema): boolean => !hasFreeKeys(parameters)

/** For every provider but Gemini, with or without strict mode. `parameters` has no references. */
export const strictSchema: (parameters: JsonSchema) => JsonSchema = perObject((parameters) => ({
  ...objectOf(parameters, "strict"),
  ...(!canBeStrict(parameters) && { additionalProperties: parameters.additionalProperties ?? true })
}))

/** For a Gemini client that sends a schema as it is given. */
export const openApiSchema: (parameters: JsonSchema) => JsonSchema = perObject((parameters) => {
  const { required, ...rest } = objectOf(parameters, "openapi")
  return asList(required).length > 0 ? { ...rest, required } : rest
})

const restore = (input: unknown, parameters: JsonSchema): unknown =>
  editArguments(input, parameters, (value, property) => {
    if (value === OMIT && needsOmit(property)) return undefined
    const isJson =
      Predicate.isString(value) && /^\s*[[{]/.test(value) && alternativesOf(property.schema).some(travelsAsText)
    return isJson
      ? Either.getOrElse(
          Either.try(() => JSON.parse(value)),
          () => value
        )
      : value
  })

/** The same tool, taking arguments that a model wrote for one of these schemas. */
export const takingPortable = (tool: AgentTool): AgentTool => {
  const { parameters, run, requestApproval } = tool
  return {
    ...tool,
    run: (input, callId) => run(restore(input, parameters), callId),
    requestApproval: requestApproval && ((input, callId) => requestApproval(restore(input, parameters), callId))
  }
}
