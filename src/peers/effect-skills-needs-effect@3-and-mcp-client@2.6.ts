/**
 * The first import of `effect-skills/mcp-client`. Its name is for the error of an import that fails.
 * @module
 */
import "effect/ParseResult"
import "@modelcontextprotocol/client/ext/skills" // New in 2.4.
