/**
 * A tool's parameters as JSON Schema: written out without references, and read to tell which arguments are optional.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import { perObject } from "../internal/frozen.js"
import type { PreparedCall, Tool } from "./Tool.js"

/** A JSON Schema, or a part of one. */
export type JsonSchema = Readonly<Record<string, unknown>>

/** `true`, or a part that is missing, allows anything. */
const asSchema = (value: unknown): JsonSchema => (Predicate.isRecord(value) ? value : {})

export const asList = (value: unknown): ReadonlyArray<unknown> => (Array.isArray(value) ? value : [])

const SCHEMAS_BY_NAME = new Set(["properties", "patternProperties", "dependentSchemas"])
const DATA = new Set(["const", "default", "enum", "examples"])
const BOOKKEEPING = new Set(["$defs", "definitions", "$id", "$schema", "$ref"])

/** References that each use the next one twice would double the schema at every level. */
const MAX_REFERENCES = 500

const pointedAt = (root: JsonSchema, reference: string): JsonSchema =>
  reference.startsWith("#")
    ? reference
        .split("/")
        .slice(1)
        .map((step) =>
          Either.getOrElse(
            Either.try(() => decodeURIComponent(step)),
            () => step
          )
        )
        .reduce<JsonSchema>((node, step) => {
          const key = step.replaceAll("~1", "/").replaceAll("~0", "~")
          return asSchema(Array.isArray(node[key]) ? { ...node[key] } : node[key])
        }, root)
    : {}

/**
 * The schema with each `$ref` replaced by what it points at, since several providers refuse references. Where a type
 * contains itself, the inner one keeps only its kind. The tool's own decoder still checks all of it.
 */
export const withoutReferences: (schema: JsonSchema) => JsonSchema = perObject((root) => {
  let followed = 0
  const expand = (node: unknown, open: ReadonlyArray<string>): unknown => {
    if (Array.isArray(node)) return node.map((each) => expand(each, open))
    if (!Predicate.isRecord(node)) return node
    const own = Object.entries(node).flatMap(([key, value]) => {
      if (BOOKKEEPING.has(key)) return []
      if (!SCHEMAS_BY_NAME.has(key)) return [[key, DATA.has(key) ? value : expand(value, open)]]
      return [
        [key, Object.fromEntries(Object.entries(asSchema(value)).map(([name, each]) => [name, expand(each, open)]))]
      ]
    })
    const { $ref: reference } = node
    if (!Predicate.isString(reference)) return Object.fromEntries(own)
    const target = pointedAt(root, reference)
    const isRecursive = open.includes(reference)
    const inner =
      isRecursive || ++followed > MAX_REFERENCES
        ? {
            ...(target.type !== undefined && { type: target.type }),
            ...(isRecursive && { description: "Of the same shape as the value that encloses it." })
          }
        : asSchema(expand(target, [...open, reference]))
    return { ...inner, ...Object.fromEntries(own) }
  }
  return asSchema(expand(root, ["#"]))
})

const typeOf = (value: unknown): string => (value === null ? "null" : Array.isArray(value) ? "array" : typeof value)

const intersect = (left: JsonSchema, right: JsonSchema): JsonSchema => ({
  ...left,
  ...right,
  ...((left.properties ?? right.properties) !== undefined && {
    properties: { ...asSchema(left.properties), ...asSchema(right.properties) },
    required: [...asList(left.required), ...asList(right.required)]
  })
})

/** The shapes that a schema without references allows. Each has one `type`, or none if it allows anything. */
export const alternativesOf: (schema: JsonSchema) => ReadonlyArray<JsonSchema> = perObject((schema) => {
  const { allOf, ...rest } = schema
  if (allOf !== undefined) return alternativesOf([...asList(allOf).map(asSchema), rest].reduce(intersect))
  const { anyOf, oneOf, ...own } = rest
  const { description: _description, ...shared } = own
  // Beside properties, a union only says which of them go together.
  const union = own.properties === undefined ? asList(anyOf ?? oneOf) : []
  if (union.length > 0) return union.flatMap((each) => alternativesOf(intersect(shared, asSchema(each))))
  const values = "const" in own ? [own.const] : asList(own.enum)
  if (values.length > 0)
    return [...new Set(values.map(typeOf))].map((type) => ({
      ...own,
      type: type === "number" && own.type === "integer" ? "integer" : type,
      enum: values.filter((value) => typeOf(value) === type)
    }))
  if (Array.isArray(own.type)) return own.type.map((type) => ({ ...shared, type }))
  return [own.type === undefined && own.properties !== undefined ? { ...own, type: "object" } : own]
})

/** One property of an object. */
export interface Property {
  readonly schema: JsonSchema
  readonly isOptional: boolean
}

export const propertiesOf = ({ properties, required }: JsonSchema): ReadonlyArray<readonly [string, Property]> => {
  const needed = new Set(asList(required))
  return Object.entries(asSchema(properties)).map(([name, each]) => [
    name,
    { schema: asSchema(each), isOptional: !needed.has(name) }
  ])
}

/** The schema of a list's items, whatever their position. */
export const itemsOf = ({ prefixItems, items }: JsonSchema): JsonSchema => {
  const all = [...asList(prefixItems), ...[items].flat().filter(Predicate.isRecord)]
  return all.length > 1 ? { anyOf: all } : asSchema(all[0])
}

interface Parts {
  readonly properties: ReadonlyMap<string, Property>
  readonly items: JsonSchema | undefined
}

/** What a value may hold, under any of its schema's alternatives. */
const partsOf: (schema: JsonSchema) => Parts = perObject((schema) => {
  const alternatives = alternativesOf(schema)
  const properties = new Map<string, Property>()
  for (const [name, property] of alternatives.flatMap(propertiesOf)) {
    const other = properties.get(name)
    properties.set(
      name,
      other === undefined
        ? property
        : { schema: { anyOf: [other.schema, property.schema] }, isOptional: other.isOptional || property.isOptional }
    )
  }
  const items = alternatives.filter(({ type }) => type === "array").map(itemsOf)
  return { properties, items: items.length === 0 ? undefined : { anyOf: items } }
})

/**
 * A copy of the arguments in which `edit` has had its say on each value that the schema describes, outermost first.
 * A property for which it gives `undefined` is left out.
 */
export const editArguments = (
  input: unknown,
  schema: JsonSchema,
  edit: (value: unknown, property: Property) => unknown
): unknown => {
  const { properties, items } = partsOf(schema)
  const visit = (value: unknown, property: Property | undefined): unknown =>
    property === undefined ? value : editArguments(edit(value, property), property.schema, edit)
  if (Array.isArray(input))
    return items ? input.map((each) => visit(each, { schema: items, isOptional: false })) : input
  if (!Predicate.isRecord(input)) return input
  const entries = Object.entries(input).map(([name, value]) => [name, visit(value, properties.get(name))])
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined))
}

/** Each costs one more decoding. Those beyond it are taken as left out. */
const MAX_BLANKS_TRIED = 64

/**
 * Decodes a call's arguments. Models send `null` or `""` for an optional argument that they mean to leave out, so
 * such a value is read as absent, but only where the tool refuses it. Gives the JSON that the tool then took.
 */
export const prepareCall = Effect.fnUntraced(function* (
  tool: Tool,
  json: string
): Effect.fn.Return<{ readonly prepared: PreparedCall; readonly json: string }, string> {
  const attempt = (text: string): Effect.Effect<{ prepared: PreparedCall; json: string }, string> =>
    Effect.map(tool.prepare(JSON.parse(text)), (prepared) => ({ prepared, json: text }))
  const asGiven = yield* Effect.either(attempt(json))
  if (Either.isRight(asGiven)) return asGiven.right

  // By their place in the schema, so that a long list of objects costs no more attempts than a short one.
  const blanks: Array<{ readonly property: Property; readonly value: unknown; isKept: boolean }> = []
  const cleaned = (): string =>
    JSON.stringify(
      editArguments(JSON.parse(json), withoutReferences(tool.parameters), (value, property) => {
        if (!property.isOptional || (value !== null && value !== "")) return value
        const known = blanks.find((each) => each.property === property && each.value === value)
        if (known === undefined) blanks.push({ property, value, isKept: false })
        return known?.isKept ? value : undefined
      })
    )
  const withoutAny = cleaned()
  let best = yield* blanks.length === 0 ? asGiven : attempt(withoutAny)
  for (const blank of blanks.slice(0, MAX_BLANKS_TRIED)) {
    blank.isKept = true
    const withIt = yield* Effect.either(attempt(cleaned()))
    if (Either.isRight(withIt)) best = withIt.right
    else blank.isKept = false
  }
  return best
})
