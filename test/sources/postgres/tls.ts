import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { certificate } from "../../support/certificate.js"
import type { Postgres } from "../../support/postgres.js"
import { skill } from "../../support/service.js"
import { connect, freshDatabase, until } from "./support.js"

export const tlsTests = (server: Postgres) =>
  it.scopedLive("still verifies under sslmode=require, and gives advice that works", () =>
    Effect.gen(function* () {
      const { url, psql, publish } = yield* freshDatabase(server)
      yield* publish([skill("a")])
      const read = (address: string) =>
        connect(address, { poll: false }).pipe(
          Effect.flatMap(({ reader }) => reader()),
          Effect.flatMap((skills) => skills.get("a")),
          Effect.match({ onSuccess: ({ name }) => name, onFailure: ({ _tag, message }) => `${_tag}: ${message}` }),
          Effect.scoped
        )
      expect(yield* read(`${url}?sslmode=prefer`)).toMatch(/has no TLS.*sslmode=disable.*will not help/)
      expect(yield* read(`${url}_absent`)).toMatch(/does not exist.*will not help/)

      // The server writes the files itself, since it reads only a key that is its own and private.
      const { file, cert, key } = certificate()
      yield* psql(
        `COPY (SELECT unnest(string_to_array('${key}${cert}', E'\\n'))) TO PROGRAM 'umask 077; tee server.crt > server.key'`
      )
      yield* psql("ALTER SYSTEM SET ssl = on")
      yield* psql("SELECT pg_reload_conf()")
      yield* until(psql("SHOW ssl"), (value) => value === "on")

      for (const mode of ["prefer", "require", "verify-full"])
        expect(yield* read(`${url}?sslmode=${mode}`)).toMatch(
          /^SkillUnavailable: .*not trusted.*sslrootcert=FILE.*will not help/
        )
      expect(yield* read(`${url}?sslrootcert=${file}.absent`)).toMatch(/cannot be read.*will not help/)
      expect(yield* read(`${url}?sslmode=require&sslrootcert=${file}`)).toBe("a")
      expect(yield* read(`${url}?sslmode=no-verify`)).toBe("a")
    })
  )
