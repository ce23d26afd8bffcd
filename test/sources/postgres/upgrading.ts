import { execFileSync, spawnSync } from "node:child_process"
import { mkdtempSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import { inject } from "vitest"
import { createSkills } from "../../../src/adapters/promise/index.js"
import { history, migrate, openDatabase, prune, put, remove, rollback } from "../../../src/sources/postgres/index.js"
import { bundled } from "../../support/bundled.js"
import { skillMd } from "../../support/files.js"
import type { Postgres } from "../../support/postgres.js"
import { namesOf, skill } from "../../support/service.js"
import { connect, testsOn, urlAs } from "./support.js"

const RELEASE = "9f71e3c"
const stored = readFileSync(`test/stored/${RELEASE}/postgres.sql`, "utf8")
const files = (name: string, body = "Body.") => ({ "SKILL.md": skillMd(name, "", body) })

const FORMAT_ONE = `
  WITH tables AS (
    SELECT oid, relname FROM pg_class WHERE relnamespace = 'effect_skills'::regnamespace
      AND relname IN ('migrations', 'releases', 'skills', 'skill_files', 'files'))
  SELECT concat(relname, attname, atttypid, attnotnull) FROM tables JOIN pg_attribute ON attrelid = oid
  UNION ALL SELECT pg_get_constraintdef(pg_constraint.oid) FROM tables JOIN pg_constraint ON conrelid = tables.oid
  UNION ALL SELECT tgname FROM tables JOIN pg_trigger ON tgrelid = tables.oid
  UNION ALL SELECT version::text FROM effect_skills.migrations ORDER BY 1`

/** A shallow clone and a source archive lack the release's commit. */
const hasRelease = spawnSync("git", ["cat-file", "-e", `${RELEASE}^{commit}`]).status === 0

/** Runs one method of the release's own client in a process, or else reads every body with its provider. */
const releasedClient = () => {
  const folder = mkdtempSync(join(inject("scratch"), "release-"))
  execFileSync("tar", ["-x", "-C", folder], {
    input: execFileSync("git", ["archive", RELEASE, "src"], { maxBuffer: 1e8 })
  })
  symlinkSync(resolve("node_modules"), join(folder, "node_modules"))
  writeFileSync(
    join(folder, "main.ts"),
    `import { createSkills } from "./src/adapters/promise/index.js"
    import { MemoryProvider } from "./src/index.js"
    import { openDatabase } from "./src/sources/postgres/index.js"
    const [url, method, input] = JSON.parse(process.argv[2])
    const database = await openDatabase({ url, poll: false })
    const read = async () => {
      const skills = await createSkills({ providers: [database.provider()] })
      return Promise.all((await skills.list()).map(async ({ name }) => name + ": " + (await skills.get(name)).body))
    }
    const result = method ? database[method](method === "publish" ? [MemoryProvider.layer(input)] : input) : read()
    console.log(JSON.stringify(await result))
    await database.close()`
  )
  const program = bundled(join(folder, "main.ts"))
  return (...call) => JSON.parse(execFileSync(process.execPath, [program, JSON.stringify(call)], { encoding: "utf8" }))
}

export const upgradingTests = (server: Postgres) => {
  const test = testsOn(server, { poll: false })

  test("changes no column, constraint or trigger of format 1, nor its number", function* (db) {
    yield* db.psql(stored)
    const before = yield* db.psql(FORMAT_ONE)
    expect(yield* db.run(put(files("tides"), { author: "ann" }))).toMatchObject({ release: 3, unchanged: 1 })
    expect(yield* db.psql(FORMAT_ONE)).toBe(before)
    expect(yield* db.run(history())).toMatchObject([
      { author: "ann", names: { changed: ["tides"] } },
      { author: null, names: { added: ["risky"], changed: ["tides"] } },
      { author: null, names: { added: expect.arrayContaining(["tides"]) } }
    ])
    yield* db.run(prune({ keep: 2 }))
    expect((yield* db.run(history()))[1]).toMatchObject({ changed: 1, names: null })
  })

  test("serves roles that were granted only the tables of format 1, before and after the owner migrates", function* (db) {
    yield* db.psql(stored)
    yield* db.psql(`CREATE ROLE viewer LOGIN PASSWORD 'p'; CREATE ROLE "Editor's" LOGIN PASSWORD 'p';
      GRANT USAGE ON SCHEMA effect_skills TO viewer, "Editor's";
      GRANT SELECT ON ALL TABLES IN SCHEMA effect_skills TO viewer;
      GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA effect_skills TO "Editor's"`)
    const [viewer, editor] = [yield* connect(urlAs("viewer", db.url)), yield* connect(urlAs("Editor's", db.url))]
    const newest = Effect.map(viewer.run(history({ limit: 1 })), ([release]) => release)
    expect(namesOf(yield* (yield* viewer.reader(undefined, { release: 2 })).list())).toEqual(["risky", "tides"])
    yield* editor.publish([skill("a")])
    yield* editor.run(Effect.all([put(files("b")), rollback(), prune({ keep: 2 })]))
    expect(yield* Effect.flip(editor.run(remove("a", { author: "ann" })))).toMatchObject({
      reason: "denied",
      message: expect.stringContaining("cannot record an author")
    })
    expect(yield* newest).toMatchObject({ number: 5, author: null, names: { removed: ["b"] } })

    yield* db.run(migrate)
    yield* editor.run(Effect.all([remove("a", { author: "ann" }), prune({ keep: 1 })]))
    expect(yield* newest).toMatchObject({ number: 6, author: "ann", names: { removed: ["a"] } })
    expect((yield* Effect.flip(viewer.run(put(files("c"))))).reason).toBe("denied")
    yield* db.psql("REVOKE ALL ON effect_skills.release_notes FROM viewer")
    expect(yield* newest).toMatchObject({ number: 6, author: null })
  })

  it.runIf(hasRelease).each(["the release", "this version"])(
    `takes turns with the code of ${RELEASE} on a database that %s made`,
    async (maker) => {
      const released = releasedClient()
      const { url, psql } = await server.createDatabase()
      const database = await openDatabase({ url, poll: false })
      if (maker === "this version") await database.migrate()
      released(url, "publish", [skill("a"), skill("b")])
      await database.put(files("a", "Put."), { author: "ann" })
      await database.remove("b", { author: "bo" })
      await database.approvalStore().put("pending-a", "", Date.now() + 60_000)
      expect(released(url)).toEqual(["a: Put."])
      expect(released(url, "rollback", { to: 2 })).toMatchObject({ release: 4, added: ["b"] })
      expect(released(url, "publish", [skill("b"), skill("c")])).toMatchObject({ removed: ["a"], unchanged: 1 })
      expect(released(url, "prune", { keep: 3 })).toMatchObject({ releases: 2 })
      expect(await database.put(files("c", "Again."))).toMatchObject({ release: 6, changed: ["c"], unchanged: 1 })
      expect(released(url)).toEqual(["b: Body of b.", "c: Again."])
      expect((await database.history()).slice(1)).toMatchObject([
        { author: null, names: { added: ["c"], removed: ["a"] } },
        { author: null, names: { added: ["b"] } },
        { author: "bo", names: { removed: ["b"] } }
      ])
      await database.prune({ keep: 4 })
      expect(await psql("SELECT min(number) FROM effect_skills.release_notes")).toBe("3")
      const pinned = await createSkills({ providers: [database.provider({ release: 4 })] })
      expect((await pinned.get("a")).body).toBe("Put.")
      await pinned.close()
      await database.close()
    }
  )
}
