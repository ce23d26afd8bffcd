/**
 * The first import of `effect-skills/postgres`. Its name is for the error of an import that fails.
 * @module
 */

export {} from "@effect/sql-pg/index" // Version 4 has no such module.
export {} from "effect/ParseResult"
