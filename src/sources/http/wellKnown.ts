/**
 * The names that well-known discovery fixes, for the source that reads such a site and for `build`, which writes one.
 * @module
 */

export const SCHEMA_0_2 = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"
export const FOLDER_0_2 = ".well-known/agent-skills"
export const FOLDER_0_1 = ".well-known/skills"
export const INDEX_FILE = "index.json"

export const DIGEST_PATTERN = /^sha256:[0-9a-f]{64}$/
