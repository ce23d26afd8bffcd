import { it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { MemoryProvider, SkillService } from "../../../src/index.js"
import * as PostgresProvider from "../../../src/sources/postgres/index.js"
import { publish, SkillDatabase } from "../../../src/sources/postgres/index.js"
import type { Postgres } from "../../support/postgres.js"
import { serviceOf } from "../../support/service.js"

/** A pool on a database, open until the test's scope closes. */
export const connect = Effect.fnUntraced(function* (url: string, options = {}) {
  const run = Effect.provide(yield* Layer.build(SkillDatabase.layer({ url, ...options })))
  const publishFrom = (providers, terms = {}) => run(Effect.provide(publish(terms), SkillService.layer({ providers })))
  return {
    run,
    publishFrom,
    publish: (skills, terms = {}) => publishFrom([MemoryProvider.layer(skills)], terms),
    reader: (namespace?: string, more = {}) => run(serviceOf(PostgresProvider.layer({ namespace, ...more })))
  }
})

/** The same, on a new and empty database. */
export const freshDatabase = Effect.fnUntraced(function* (server: Postgres, options = {}) {
  const { name, url, psql } = yield* Effect.promise(() => server.createDatabase())
  return { ...(yield* connect(url, options)), name, url, psql: (text: string) => Effect.promise(() => psql(text)) }
})

/** Asks until the answer holds. The test's own timeout ends it otherwise. */
export const until = (ask, holds) =>
  Effect.flatMap(ask, (answer) => (holds(answer) ? Effect.succeed(answer) : Effect.delay(until(ask, holds), 20)))

export const text = (bytes: Uint8Array) => Buffer.from(bytes).toString()

/** Makes tests whose body is a generator, and gets a new database. */
export const testsOn =
  (server: Postgres, options = {}) =>
  (title: string, body) =>
    it.scopedLive(title, () => Effect.flatMap(freshDatabase(server, options), Effect.fnUntraced(body)))

/** The URL of a database for a role whose password is `p`. */
export const urlAs = (role: string, url: string) => url.replace(/\/\/.*@/, `//${role}:p@`)
