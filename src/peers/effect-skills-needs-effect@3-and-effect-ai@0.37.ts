/**
 * The first import of `effect-skills/effect-ai`. Its name is for the error of an import that fails.
 * @module
 */

export {} from "@effect/ai/Prompt"
export {} from "effect/ParseResult"
