/**
 * The first import of `effect-skills/mcp`. Its name is for the error of an import that fails.
 * @module
 */

export {} from "@modelcontextprotocol/server/ext/skills" // New in 2.4.
export {} from "effect/ParseResult"
