/**
 * `effect-skills/postgres`: skills in a PostgreSQL database, published as numbered releases and followed by any number
 * of readers.
 * @module
 */

import "../../peers/effect-skills-needs-effect@3-and-effect-sql-pg@0.53.js"

export { DatabaseError, PublishRefused, ReleaseNotFound } from "./errors.js"
export { type DatabaseClient, openDatabase } from "./openDatabase.js"
export type { DatabaseOptions, NamespaceOptions, Options } from "./options.js"
export { layer, layerUrl } from "./PostgresProvider.js"
export { type Published, type PublishOptions, publish } from "./publish.js"
export { history, migrate, type Pruned, prune, type Release, type RolledBack, rollback } from "./releases.js"
export { SkillDatabase } from "./SkillDatabase.js"
