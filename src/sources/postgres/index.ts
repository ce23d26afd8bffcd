/**
 * `effect-skills/postgres`: skills in a PostgreSQL database, published as numbered releases and followed by any number
 * of readers.
 * @module
 */

import "../../peers/effect-skills-needs-effect@3-and-effect-sql-pg@0.53.js"

export { layerApprovalStore } from "./approvals.js"
export { type Edited, type EditOptions, type PutOptions, put, remove } from "./edit.js"
export { DatabaseError, PublishRefused, ReleaseConflict, ReleaseNotFound } from "./errors.js"
export { history, type Release } from "./history.js"
export { type DatabaseClient, openDatabase } from "./openDatabase.js"
export type { DatabaseOptions, NamespaceOptions, Options } from "./options.js"
export { layer, layerUrl } from "./PostgresProvider.js"
export { type Published, type PublishOptions, publish } from "./publish.js"
export { migrate, type Pruned, prune, type RolledBack, rollback } from "./releases.js"
export { SkillDatabase } from "./SkillDatabase.js"
export type { Upload } from "./upload.js"
