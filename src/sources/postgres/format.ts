/**
 * The tables and their migrations, and running reads and writes only on a format that this version knows.
 * @module
 */

import type { SqlError } from "@effect/sql/SqlError"
import * as Effect from "effect/Effect"
import { makeAdditions } from "./additions.js"
import { DatabaseError } from "./errors.js"
import type { Pool, Sql } from "./pool.js"

/** The step at index `n` takes the tables from format `n` to `n + 1`. A released step is never edited. */
const migrations = [
  `CREATE TABLE effect_skills.migrations (
    version integer PRIMARY KEY,
    applied_at timestamptz NOT NULL DEFAULT now()
  );
  CREATE TABLE effect_skills.releases (
    namespace text NOT NULL,
    number integer NOT NULL,
    id text NOT NULL DEFAULT gen_random_uuid(),
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    restores integer,
    skills integer NOT NULL,
    added integer NOT NULL,
    changed integer NOT NULL,
    removed integer NOT NULL,
    PRIMARY KEY (namespace, number)
  );
  CREATE TABLE effect_skills.skills (
    namespace text NOT NULL,
    since integer NOT NULL,
    until integer,
    name text COLLATE "C" NOT NULL,
    digest text COLLATE "C" NOT NULL,
    fields json NOT NULL,
    PRIMARY KEY (namespace, since, name)
  );
  CREATE INDEX skills_by_digest ON effect_skills.skills (digest, namespace);
  CREATE INDEX skills_by_end ON effect_skills.skills (namespace, until) WHERE until IS NOT NULL;
  CREATE TABLE effect_skills.files (
    digest text COLLATE "C" PRIMARY KEY,
    content bytea NOT NULL
  );
  CREATE TABLE effect_skills.skill_files (
    skill text COLLATE "C" NOT NULL,
    path text COLLATE "C" NOT NULL,
    file text COLLATE "C" NOT NULL REFERENCES effect_skills.files,
    executable boolean NOT NULL,
    PRIMARY KEY (skill, path)
  );
  CREATE INDEX skill_files_by_file ON effect_skills.skill_files (file)`
]

const FORMAT = migrations.length

/** The key of the advisory lock by which writers take turns: "skills" in ASCII. */
const WRITER_LOCK = 0x736b696c6c73

/** The stored format's version, or 0 where there are no tables. */
const storedFormat = Effect.fnUntraced(function* (sql: Sql): Effect.fn.Return<number, SqlError> {
  const tables = yield* sql`SELECT FROM pg_tables WHERE schemaname = 'effect_skills' AND tablename = 'migrations'`
  if (tables.length === 0) return 0
  const [row] = yield* sql<{ version: number | null }>`SELECT max(version) AS version FROM effect_skills.migrations`
  return row?.version ?? 0
})

/** Fails unless this is the format that the code knows. */
export const checkFormat = ({ address }: Pool, version: number): Effect.Effect<void, DatabaseError> => {
  if (version === FORMAT) return Effect.void
  return version > FORMAT
    ? new DatabaseError({
        reason: "newer",
        message: `The database at ${address} has format ${version}, and this version of effect-skills knows only format ${FORMAT}. Upgrade effect-skills.`
      })
    : new DatabaseError({
        reason: "unmigrated",
        message: `The database at ${address} has no skill tables yet. The first publish makes them.`
      })
}

export const requireFormat = (pool: Pool): Effect.Effect<void, DatabaseError> =>
  Effect.flatMap(pool.use(storedFormat), (version) => checkFormat(pool, version))

/** Runs a reader's statement. If the server rejects it, absent or newer tables are named as the cause. */
export const read = <A>(pool: Pool, query: (sql: Sql) => Effect.Effect<A, SqlError>): Effect.Effect<A, DatabaseError> =>
  Effect.tapError(pool.use(query), ({ reason }) => (reason === "failed" ? requireFormat(pool) : Effect.void))

/** `IF NOT EXISTS` would need the right to create a schema even where an administrator has made it. */
export const ensureSchema = Effect.fnUntraced(function* (sql: Sql, name: string): Effect.fn.Return<void, SqlError> {
  if ((yield* sql`SELECT FROM pg_namespace WHERE nspname = ${name}`).length === 0)
    yield* sql`CREATE SCHEMA ${sql(name)}`
})

/** A transaction that, after it has waited for a lock, sees what the holder did. At a stricter level it would not. */
export const transaction = <A, E>(sql: Sql, work: Effect.Effect<A, E>): Effect.Effect<A, E | SqlError> =>
  sql.withTransaction(
    Effect.gen(function* () {
      yield* sql`SET TRANSACTION ISOLATION LEVEL READ COMMITTED`
      // A process that freezes must not hold its locks for good.
      yield* sql`SET LOCAL idle_in_transaction_session_timeout = '5min'`
      return yield* work
    })
  )

const upgrade = Effect.fnUntraced(function* (sql: Sql, from: number): Effect.fn.Return<void, SqlError> {
  yield* ensureSchema(sql, "effect_skills")
  for (const [index, step] of migrations.slice(from).entries()) {
    yield* sql.unsafe(step)
    yield* sql`INSERT INTO effect_skills.migrations (version) VALUES (${from + index + 1})`
  }
})

/** One transaction, as the database's only writer, on tables of the present format. */
export const write = <A, E>(
  pool: Pool,
  { migrate }: { readonly migrate: boolean },
  work: (sql: Sql) => Effect.Effect<A, E | SqlError>
): Effect.Effect<A, Exclude<E, SqlError> | DatabaseError> =>
  pool
    .use<A, E | DatabaseError>((sql) =>
      Effect.gen(function* () {
        yield* sql`SELECT pg_advisory_xact_lock(${WRITER_LOCK}::bigint)`
        const version = yield* storedFormat(sql)
        yield* migrate && version < FORMAT ? upgrade(sql, version) : checkFormat(pool, version)
        yield* makeAdditions(sql)
        return yield* work(sql)
      }).pipe((steps) => transaction(sql, steps))
    )
    .pipe(pool.inTurn)
