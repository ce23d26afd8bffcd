/**
 * What stands beside format 1 without being part of it: an index, and a table of notes on releases.
 *
 * Earlier versions refuse a database of a later format, so these are no migration. Those versions write releases with
 * no note, and a role may have rights to format 1 alone. So nothing may count on them.
 * @module
 */

import type { SqlError } from "@effect/sql/SqlError"
import * as Effect from "effect/Effect"
import type { Sql } from "./pool.js"

/**
 * Finds one skill without reading its namespace. The name leads, and it is not partial, so that the planner never
 * prefers it for a reader's statements.
 */
const INDEX = "CREATE INDEX skills_by_name ON effect_skills.skills (name, namespace, until)"

/**
 * `ended` names the skills that a release changed or removed, whose rows a prune deletes while the release is still
 * kept. A foreign key would put triggers on `releases`. Each role gets the rights that it has there.
 */
const NOTES = `
  CREATE TABLE effect_skills.release_notes (
    namespace text NOT NULL,
    number integer NOT NULL,
    id text NOT NULL,
    author text,
    ended text[] NOT NULL,
    PRIMARY KEY (namespace, number, id)
  );
  DO $$ DECLARE given record; BEGIN
    FOR given IN
      SELECT privilege_type, grantee FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner)))
      WHERE oid = 'effect_skills.releases'::regclass AND privilege_type IN ('SELECT', 'INSERT', 'DELETE')
    LOOP
      EXECUTE format('GRANT %s ON effect_skills.release_notes TO %s', given.privilege_type,
        CASE given.grantee WHEN 0 THEN 'PUBLIC' ELSE given.grantee::regrole::text END);
    END LOOP;
  END $$`

/** Makes those that are missing, if this role owns the tables. For the writer whose turn it is. */
export const makeAdditions = Effect.fnUntraced(function* (sql: Sql): Effect.fn.Return<void, SqlError> {
  // Not `to_regclass`, whose cache may not yet know what the last writer made.
  const [owned] = yield* sql<{ present: ReadonlyArray<string> }>`
    SELECT ARRAY(
      SELECT relname::text FROM pg_class
      WHERE relnamespace = skills.relnamespace AND relname IN ('skills_by_name', 'release_notes')) AS present
    FROM pg_class AS skills
    WHERE oid = 'effect_skills.skills'::regclass
      AND pg_has_role(relowner, 'USAGE') AND has_schema_privilege(relnamespace, 'CREATE')`
  if (owned === undefined) return
  if (!owned.present.includes("skills_by_name")) yield* sql.unsafe(INDEX)
  if (!owned.present.includes("release_notes")) yield* sql.unsafe(NOTES)
})

/** Whether the notes are there, and this role may do that to them. */
export const mayUseNotes = (sql: Sql, right: "SELECT" | "INSERT" | "DELETE"): Effect.Effect<boolean, SqlError> =>
  Effect.map(
    sql`
      SELECT FROM pg_class
      WHERE relnamespace = 'effect_skills'::regnamespace AND relname = 'release_notes'
        AND has_table_privilege(oid, ${right})`,
    (rows) => rows.length > 0
  )
