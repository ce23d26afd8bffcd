/**
 * `effect-skills-v4/builtins`: which skills come with the package. It loads none of them.
 * @module
 */
import * as Core from "../../../builtins/index.js"
import type { Builtin } from "../data.js"

export type { Builtin }

/**
 * The built-in skills, by name.
 *
 * @example
 * ```ts
 * import { builtins } from "effect-skills-v4/builtins"
 *
 * for (const { importPath, category } of builtins) console.log(importPath, category)
 * ```
 */
export const builtins: ReadonlyArray<Builtin> = Object.freeze(
  Core.builtins.map((builtin) => Object.freeze({ ...builtin, importPath: `effect-skills-v4/builtins/${builtin.name}` }))
)
