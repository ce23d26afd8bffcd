import * as fs from "node:fs"
import { join, resolve } from "node:path"
import * as FetchHttpClient from "@effect/platform/FetchHttpClient"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { onTestFinished } from "vitest"
import { createSkills } from "../../src/adapters/promise/index.js"
import { build } from "../../src/authoring/index.js"
import * as weather from "../../src/builtins/weather/index.js"
import { MemoryProvider, type Skills } from "../../src/index.js"
import * as GitProvider from "../../src/sources/git/GitProvider.js"
import * as HttpProvider from "../../src/sources/http/HttpProvider.js"
import { binPath } from "../support/cli.js"
import { tempTree } from "../support/files.js"
import { codesOf, namesOf, serviceOf, skill } from "../support/service.js"
import { staticServer } from "../support/staticServer.js"
import {
  conversationSkills,
  FILES,
  listConfigured,
  PACKED_SITE,
  PLAIN_SITE,
  REPOSITORY,
  writeInputs
} from "./inputs.js"

const STORED = resolve("test/stored/9f71e3c")
const json = (name: string) => JSON.parse(fs.readFileSync(join(STORED, name), "utf8"))

/** Opening a cache writes to it. */
const copyOf = (name: string) => {
  const folder = tempTree()
  fs.cpSync(join(STORED, name), folder, { recursive: true })
  return folder
}

const expectFile = (skills: Skills, name: string, path: string) =>
  Effect.map(skills.readResource(name, path), (bytes) =>
    expect(Buffer.from(bytes).toString()).toBe(FILES[`skills/${name}/${path}`])
  )

const expectEverySkill = Effect.fnUntraced(function* (skills: Skills) {
  expect(yield* skills.list()).toMatchObject([
    { name: "deploy", description: "Deploy a service.", modelInvocable: false },
    { name: "risky", description: "A raw skill.", category: "raw" },
    { name: "tides", description: "Tide tables.", category: "standard", modelInvocable: true }
  ])
  expect(yield* skills.listResources("tides")).toMatchObject([
    { path: "references/ports.md", executable: false },
    { path: "scripts/run.sh", executable: true }
  ])
  for (const file of Object.keys(FILES).filter((path) => path.startsWith("skills/"))) {
    const [, name, ...path] = file.split("/")
    yield* expectFile(skills, name, path.join("/"))
  }
})

it.each(["every-key", "other-forms"])("reads the configuration file %s as the release did", async (name) => {
  const listed = await listConfigured(binPath, join(STORED, `configuration/${name}.json`), writeInputs(tempTree()))
  expect(listed).toEqual(json(`configuration/${name}.listed.json`))
})

describe("a conversation of the release", () => {
  const state = json("conversation-state.json")
  const open = async (options = {}) => {
    const skills = await conversationSkills(createSkills, weather, writeInputs(tempTree()))
    onTestFinished(() => skills.close())
    return { skills, talk: await skills.conversation({ substitute: true, ...options }) }
  }
  const expectLoaded = async (talk) => {
    expect(namesOf(await talk.tools())).toContain("weather__get_forecast")
    const text = await talk.reinject()
    for (const words of ['Deploy "web & db" now.', "Read references", "harbour master", "Write it down.", "A turn."])
      expect(text).toContain(words)
  }

  it("goes on from its state", async () => {
    const { skills, talk } = await open({ state })
    expect(await talk.state()).toMatchObject({ loaded: state.loaded, catalog: state.catalog })
    await expectLoaded(talk)
    await skills.register(skill("newcomer"))
    expect(await talk.catalogUpdate()).toContain("newcomer")
  })

  it("is recovered from its messages", async () => {
    const { talk } = await open()
    const history = json("conversation-history.json")
    expect(await talk.recover(history)).toEqual(history.map(() => undefined))
    expect((await talk.state()).loaded).toMatchObject(state.loaded)
    await expectLoaded(talk)
  })
})

describe("a site that the release built", () => {
  it.scopedLive("is read", () =>
    Effect.gen(function* () {
      const skills = yield* serviceOf(HttpProvider.layerFetch({ url: yield* staticServer(join(STORED, "site")) }))
      yield* expectEverySkill(skills)
      expect((yield* skills.snapshot()).complete).toBe(true)
    })
  )

  it.scopedLive("is built over, and its downloads are cleared", () =>
    Effect.gen(function* () {
      const out = copyOf("site")
      yield* build(yield* serviceOf(MemoryProvider.layer([skill("later")])), { out })
      expect(fs.readdirSync(join(out, ".well-known/agent-skills")).sort()).toEqual([
        "index.json",
        expect.stringMatching(/^later\./)
      ])
    })
  )
})

describe("the release's HTTP cache", () => {
  const cached = (site: HttpProvider.Options, fetch: typeof globalThis.fetch) =>
    serviceOf(
      HttpProvider.layer({ ...site, cache: { folder: copyOf("cache") } }).pipe(
        Layer.provide(FetchHttpClient.layer),
        Layer.provide(Layer.succeed(FetchHttpClient.Fetch, fetch))
      )
    )
  const down = () => Promise.reject(new Error("down"))

  it.scopedLive("serves downloads while their origin is down", () =>
    Effect.gen(function* () {
      const skills = yield* cached(PACKED_SITE, down)
      yield* expectEverySkill(skills)
      expect(codesOf(yield* skills.snapshot())).toContain("index-from-cache")
    })
  )

  it.scopedLive("serves loose files while their origin is down", () =>
    Effect.gen(function* () {
      const skills = yield* cached(PLAIN_SITE, down)
      expect(yield* skills.list()).toMatchObject([{ name: "tides", description: "Tide tables." }])
      expect(yield* skills.listResources("tides")).toMatchObject([{ path: "references/ports.md" }])
      for (const path of ["SKILL.md", "references/ports.md"]) yield* expectFile(skills, "tides", path)
    })
  )

  it.scopedLive("is revalidated by its ETags", () =>
    Effect.gen(function* () {
      const unchanged = async (_, { headers }) => new Response(null, { status: headers["if-none-match"] ? 304 : 500 })
      const skills = yield* cached(PACKED_SITE, unchanged)
      yield* expectEverySkill(skills)
      expect((yield* skills.snapshot()).complete).toBe(true)
    })
  )
})

it.scopedLive("serves the release's git cache while its origin is down", () =>
  Effect.gen(function* () {
    const skills = yield* serviceOf(GitProvider.layerNode({ ...REPOSITORY, cache: { folder: copyOf("cache") } }))
    yield* expectEverySkill(skills)
    expect(codesOf(yield* skills.snapshot())).toEqual(expect.arrayContaining(["git-stale", "link-outside"]))
  })
)
