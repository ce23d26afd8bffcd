/**
 * What `SkillTool.make` does alike for the Schemas of Effect 3 and of Effect 4.
 * @module
 */
import { keysOnly, type Rules } from "../internal/options.js"

type JsonSchema = Readonly<Record<string, unknown>>

export const definitionRules: Rules = keysOnly(
  ...["name", "description", "parameters", "result", "handler"],
  ...["readOnly", "destructive", "openWorld"]
)

export const NO_PARAMETERS: JsonSchema = { type: "object", properties: {}, additionalProperties: false }

/** A struct with an identifier comes as a reference, which providers do not follow at the top. */
export const withRootInline = (json: JsonSchema): JsonSchema => {
  const named = Object.entries(json.$defs ?? {}).find(([key]) => json.$ref === `#/$defs/${key}`)
  return named ? { ...named[1], $defs: json.$defs } : json
}
