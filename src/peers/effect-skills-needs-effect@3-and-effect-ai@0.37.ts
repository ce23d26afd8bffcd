/**
 * The first import of `effect-skills/effect-ai`. Its name is for the error of an import that fails.
 * @module
 */
import "effect/ParseResult"
import "@effect/ai/Prompt"
