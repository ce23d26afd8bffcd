/**
 * The first import of `effect-skills/postgres`. Its name is for the error of an import that fails.
 * @module
 */
import "effect/ParseResult"
import "@effect/sql-pg/index" // Version 4 has no such module.
