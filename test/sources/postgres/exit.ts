import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { readAndExit } from "../../support/forgetful.js"
import type { Postgres } from "../../support/postgres.js"
import { skill } from "../../support/service.js"
import { freshDatabase, until } from "./support.js"

const LISTENERS = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN%'"

export const exitTests = (server: Postgres) =>
  it.scopedLive.each([
    { options: {}, closes: false },
    { options: { poll: 50 }, closes: false },
    { options: { poll: false }, closes: false },
    { options: {}, closes: true }
  ])("ends once its calls are answered: %j", ({ options, closes }) =>
    Effect.gen(function* () {
      const db = yield* freshDatabase(server, { poll: false })
      yield* db.publish([skill("a"), skill("b")])
      const meanwhile = until(db.psql(LISTENERS), (count) => options.poll === false || count === "1")
      const bodies = yield* readAndExit("postgres", { url: db.url, ...options }, { closes, meanwhile })
      expect(bodies).toEqual(["Body of a.", "Body of b."])
    })
  )
