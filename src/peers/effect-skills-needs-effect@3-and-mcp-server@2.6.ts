/**
 * The first import of `effect-skills/mcp`. Its name is for the error of an import that fails.
 * @module
 */
import "effect/ParseResult"
import "@modelcontextprotocol/server/ext/skills" // New in 2.4.
