// Has a built checkout of a release write each stored format. See README.md.
import { execFileSync } from "node:child_process"
import { createHash } from "node:crypto"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"
import { pathToFileURL } from "node:url"
import { startPostgres } from "../support/postgres.js"
import {
  conversationSkills,
  FILES,
  listConfigured,
  PACKED_SITE,
  PLAIN_SITE,
  REPOSITORY,
  writeInputs
} from "./inputs.js"

const [release, out] = process.argv.slice(2).map((path) => resolve(path))
const load = (path: string) => import(pathToFileURL(join(release, "dist", path)).href)
const { createSkills } = await load("adapters/promise/index.js")
const bin = join(release, "dist/bin/main.js")
const inputs = writeInputs(fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "effect-skills-"))))
const cache = { folder: join(out, "cache") }

const save = (name: string, value: unknown) =>
  fs.writeFileSync(join(out, name), `${JSON.stringify(value, null, 2).replaceAll(inputs, "/project")}\n`)

const readAll = async (options: object) => {
  const skills = await createSkills(options)
  for (const { name } of await skills.list()) {
    await skills.get(name)
    for (const { path } of await skills.listResources(name)) await skills.readResource(name, path)
  }
  await skills.close()
}

const configuration = async () => {
  for (const name of ["every-key", "other-forms"])
    save(
      `configuration/${name}.listed.json`,
      await listConfigured(bin, join(out, `configuration/${name}.json`), inputs)
    )
}

const conversation = async () => {
  const skills = await conversationSkills(createSkills, await load("builtins/weather/index.js"), inputs)
  const talk = await skills.conversation({ substitute: true })
  await talk.catalog()
  const words = '/deploy "web & db"'
  const history = [
    { role: "user", text: words },
    { role: "user", text: await talk.invoke(words) }
  ]
  const whole = ["tides", "harbour:tides", "weather", "notes"].map((name) => ({ name }))
  for (const input of [...whole, { name: "knots", section: "Hitch" }])
    history.push({ role: "tool", tool: "load_skill", text: (await talk.call("load_skill", input)).content[0].text })
  save("conversation-state.json", await talk.state())
  save("conversation-history.json", history)
  await skills.close()
}

const site = () => execFileSync(process.execPath, [bin, "build", "--root", `${inputs}/skills`, "--out", `${out}/site`])

const httpCache = async () => {
  const plain = {
    "/index.json": JSON.stringify({ skills: ["tides"] }),
    "/tides/index.json": JSON.stringify({ references: ["ports.md"] }),
    "/tides/SKILL.md": FILES["skills/tides/SKILL.md"],
    "/tides/references/ports.md": FILES["skills/tides/references/ports.md"]
  }
  globalThis.fetch = async (url) => {
    const { origin, pathname } = new URL(String(url))
    const body = origin === PLAIN_SITE.url ? plain[pathname] : fs.readFileSync(join(out, "site", pathname))
    return new Response(body, { headers: { etag: `"${createHash("sha1").update(body).digest("hex")}"` } })
  }
  for (const each of [PACKED_SITE, PLAIN_SITE]) await readAll({ urls: [{ ...each, cache }] })
}

const gitCache = async () => {
  const { layerNode } = await load("sources/git/GitProvider.js")
  const when = "2026-01-01T00:00:00Z"
  Object.assign(process.env, {
    GIT_AUTHOR_DATE: when,
    GIT_COMMITTER_DATE: when,
    GIT_CONFIG_COUNT: "1",
    GIT_CONFIG_KEY_0: `url.${pathToFileURL(inputs)}.insteadOf`,
    GIT_CONFIG_VALUE_0: REPOSITORY.git
  })
  const git = (...args: Array<string>) =>
    execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], { cwd: inputs })
  // It is left out of the checkout, whose manifest says so.
  fs.symlinkSync("../../../outside", join(inputs, "skills/tides/outside"))
  git("init", "--quiet", "--initial-branch=main")
  git("add", "skills")
  git("commit", "--quiet", "-m", "Add skills")
  await readAll({ providers: [layerNode({ ...REPOSITORY, cache })] })
}

const postgres = async () => {
  const [{ MemoryProvider }, { openDatabase }] = [await load("index.js"), await load("sources/postgres/index.js")]
  const server = await startPostgres()
  const database = await openDatabase({ url: server.url, poll: false })
  const resources = { "run.sh": { content: "echo hi\n", executable: true } }
  const tides = (body: string) => ({ name: "tides", description: "Tide tables.", body, resources })
  const risky = { name: "risky", description: "A raw skill.", body: "Careful.", category: "raw" }
  await database.publish([MemoryProvider.layer([tides("First.")])])
  await database.publish([MemoryProvider.layer([tides("Second."), risky])])
  await database.publish([MemoryProvider.layer([tides("Acme's own.")])], { namespace: "acme" })
  await database.close()
  const dump = execFileSync("pg_dump", ["--inserts", "--no-owner", server.url], { encoding: "utf8" })
  server.close()
  const statements = dump.split("\n").filter((line) => !/^(?:--|SET |SELECT pg_catalog|\\|$)/.test(line))
  fs.writeFileSync(join(out, "postgres.sql"), `${statements.join("\n")}\n`)
}

for (const step of [configuration, conversation, site, httpCache, gitCache, postgres]) await step()
fs.rmSync(inputs, { recursive: true })
