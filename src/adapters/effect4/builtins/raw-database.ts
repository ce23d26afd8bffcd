/**
 * `effect-skills-v4/builtins/raw-database`: SQL on PostgreSQL or SQLite, under the host's policy.
 * @module
 */
import type * as Layer from "effect-4/Layer"
import * as Core from "../../../builtins/raw-database/index.js"
import type { RawDatabaseOptions as Options, RawDatabaseParams } from "../data.js"
import type { InvalidOptions } from "../errors.js"
import { optionsToCore } from "../options.js"
import { layerFromCore, type SkillProvider } from "../Provider.js"
import { type PolicyFor, withPolicyToCore } from "../Tool.js"

export type { Options }

/** A level, or a rule, for each tool. One that is left out is blocked. */
export type Policy = PolicyFor<RawDatabaseParams>

/**
 * A provider of the skill under the host's policy, for a PostgreSQL URL or a SQLite file.
 *
 * @example
 * ```ts
 * import { SkillService } from "effect-skills-v4"
 * import * as RawDatabase from "effect-skills-v4/builtins/raw-database"
 *
 * const provider = RawDatabase.layer({ file: "shop.db", policy: { query: "SAFE", execute: "REQUIRES_HITL" } })
 * const SkillsLive = SkillService.layer({ providers: [provider] })
 * ```
 */
export const layer = (options: Options & { readonly policy: Policy }): Layer.Layer<SkillProvider, InvalidOptions> =>
  layerFromCore(Core.layer(optionsToCore(withPolicyToCore(options))))
