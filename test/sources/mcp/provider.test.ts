import { inspect } from "node:util"
import { expect, it } from "@effect/vitest"
import { Effect, Fiber, Layer, Schedule, Stream } from "effect"
import { membersOf } from "../../../src/provider/Provider.js"
import * as McpProvider from "../../../src/sources/mcp/McpProvider.js"
import { fixture } from "../../../src/testing/fixtures.js"
import { bundled } from "../../support/bundled.js"
import { codesOf, namesOf, serviceOf } from "../../support/service.js"
import { officialServer, scriptedServer, served } from "./servers.js"

const over = (options) => serviceOf(McpProvider.layer({ poll: false, ...options }))
const listingFailure = (options) => Effect.flatMap(over(options), (skills) => Effect.flip(skills.discover("mcp")))
const until = (holds) => Effect.repeat(holds, { until: Boolean, schedule: Schedule.spaced(20) })
const SECRET = "s3cret-value"

it.scopedLive("connects on first use, reads no file to list or search, and names the origin by its label", () =>
  Effect.gen(function* () {
    const { url, state, count } = yield* scriptedServer(served("tides", { files: { "a.md": "A" } }))
    const skills = yield* over({ url, name: "sea" })
    expect(state.calls).toEqual([])
    expect(yield* skills.list()).toMatchObject([{ name: "tides", provider: "sea", source: "mcp:sea" }])
    yield* skills.search("tides")
    expect(yield* skills.listResources("tides")).toEqual([{ path: "a.md", size: 1 }])
    state.skills[0].texts["skill://tides/unlisted.md"] = "Unlisted."
    expect((yield* Effect.flip(skills.readResource("tides", "unlisted.md")))._tag).toBe("ResourceNotFound")
    expect(count("resources/read")).toBe(0)
  })
)

it.scopedLive.each([
  ["size", ({ entry }) => entry.resources[0].size++],
  ["digest", ({ entry, texts }) => Object.assign(texts, { [entry.uri]: texts[entry.uri].replace("Body", "Evil") })],
  ["frontmatter", ({ entry }) => Object.assign(entry.frontmatter, { description: "Another." })],
  ["frontmatter", ({ entry }) => delete entry.frontmatter.license]
])("refuses a wrong %s, after one refresh", ([what, spoil]) =>
  Effect.gen(function* () {
    const skill = served("tides", { yaml: "license: MIT\n", extra: { license: "MIT" } })
    spoil(skill)
    const { url, count } = yield* scriptedServer(skill)
    const skills = yield* over({ url })
    const failure = { _tag: "SkillVerificationFailed", reason: expect.stringContaining(what) }
    expect(yield* Effect.flip(skills.get("tides"))).toMatchObject(failure)
    expect(count("skills/get")).toBe(1)
    expect(yield* Effect.flip(skills.readResource("tides", "SKILL.md"))).toMatchObject(failure)
  })
)

it.scopedLive("reads a skill that changed since it was listed, and misses one that went", () =>
  Effect.gen(function* () {
    const { url, state } = yield* scriptedServer(served("tides"), served("gone"))
    const skills = yield* over({ url })
    yield* skills.list()
    state.skills = [served("tides", { body: "Newer." })]
    expect((yield* skills.get("tides")).body).toBe("Newer.")
    expect((yield* Effect.flip(skills.get("gone")))._tag).toBe("SkillNotFound")
  })
)

it.scopedLive("takes restrictions from typed JSON, and accepts the file's spelling of them", () =>
  Effect.gen(function* () {
    const { url } = yield* scriptedServer(
      served("risky", {
        yaml: "disable-model-invocation: True\nuser-invocable: true\nversion: 1.10\nmetadata:\n  category: raw\n",
        extra: { "disable-model-invocation": true, "user-invocable": true, version: 1.1, metadata: { category: "raw" } }
      }),
      served("side", { files: { "agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n" } })
    )
    const skills = yield* over({ url })
    expect((yield* skills.list())[0]).toMatchObject({ category: "raw", modelInvocable: false, userInvocable: true })
    expect((yield* skills.get("risky")).version).toBe("1.10")
    expect((yield* skills.get("side")).modelInvocable).toBe(false)
  })
)

it.scopedLive("skips only the entries that it cannot use, and tells equal names apart", () =>
  Effect.gen(function* () {
    const broken = (path, change) => ({ texts: {}, entry: { ...served(path).entry, ...change } })
    const { url } = yield* scriptedServer(
      served("sea/tides", { body: "Sea." }),
      served("bay/tides"),
      { entry: 7, texts: {} },
      broken("dynamic", { resources: "dynamic" }),
      broken("bare", { resources: undefined }),
      broken("mute", { frontmatter: { name: "mute" } }),
      served("up", { files: { "../sea/x": "" } }),
      served("encoded", { files: { "..%2Fx": "" } })
    )
    const skills = yield* over({ url })
    const snapshot = yield* skills.snapshot()
    expect(namesOf(snapshot.skills)).toEqual(["sea-tides", "tides"])
    expect(codesOf(snapshot).sort()).toEqual([...Array(6).fill("mcp-entry-skipped"), "mcp-name-duplicate"])
    expect((yield* skills.get("sea-tides")).body).toBe("Sea.")
  })
)

it.scopedLive("verifies a resource, and refuses one over the limit without asking for it", () =>
  Effect.gen(function* () {
    const skill = served("tides", { files: { "a.md": "Good", "big.md": "x".repeat(11) } })
    skill.texts["skill://tides/a.md"] = "Evil"
    const { url, count } = yield* scriptedServer(skill)
    const skills = yield* over({ url, limits: { resourceBytes: 10 } })
    expect((yield* Effect.flip(skills.readResource("tides", "big.md")))._tag).toBe("LimitExceeded")
    expect(count("resources/read")).toBe(0)
    expect((yield* Effect.flip(skills.readResource("tides", "a.md")))._tag).toBe("SkillVerificationFailed")
  })
)

it.scopedLive("serves an unlisted skill by its URI", () =>
  Effect.gen(function* () {
    const { url, state } = yield* scriptedServer(served("hidden"))
    state.list = () => ({ skills: [] })
    const skills = yield* over({ url, uris: ["skill://hidden/SKILL.md", "skill://none/SKILL.md"] })
    expect((yield* skills.get("hidden")).body).toBe("Body.")
    expect(codesOf(yield* skills.snapshot())).toEqual(["mcp-entry-skipped"])
  })
)

it.scopedLive("gives up on a listing that is endless, too large, malformed or not offered", () =>
  Effect.gen(function* () {
    const { url, state } = yield* scriptedServer()
    const failure = (list, limits = {}) => {
      state.list = list
      return Effect.map(listingFailure({ url, limits }), ({ message }) => message)
    }
    const next = ({ cursor = "0" }) => String(Number(cursor) + 1)
    const full = (params) => ({ skills: [served("a").entry], nextCursor: next(params) })
    expect(yield* failure(() => ({ skills: [], nextCursor: "same" }))).toMatch(/repeats a cursor/)
    expect(yield* failure((params) => ({ skills: [], nextCursor: next(params) }))).toMatch(/after 100 pages/)
    expect(yield* failure(full, { indexBytes: 2000 })).toMatch(/listing is over.*indexBytes/)
    const huge = () => ({ skills: ["x".repeat(5000)] })
    expect(yield* failure(huge, { indexBytes: 2000, resourceBytes: 10 })).toMatch(/answer is over/)
    expect(yield* failure(() => ({ skills: 1 }))).toMatch(/malformed/)
    state.capabilities = {}
    expect((yield* listingFailure({ url }))._tag).toBe("DiscoveryNotSupported")
  })
)

it.scopedLive("announces a server that has gained the extension, with nobody asking", () =>
  Effect.gen(function* () {
    const { url, state, count } = yield* scriptedServer(served("a"))
    const { capabilities } = state
    state.capabilities = {}
    const { discover, changes } = membersOf(yield* Layer.build(McpProvider.layer({ url, poll: 1 })))
    const heard = yield* Effect.fork(Stream.runHead(changes))
    expect((yield* Effect.flip(discover({ cwd: "/" })))._tag).toBe("DiscoveryNotSupported")
    yield* until(Effect.sync(() => count("initialize") > 2))
    state.capabilities = capabilities
    yield* Fiber.join(heard)
    expect(namesOf((yield* discover({ cwd: "/" })).candidates)).toEqual(["a"])
  })
)

it.scopedLive("polls, and keeps the candidates that did not change", () =>
  Effect.gen(function* () {
    const { url, state, count } = yield* scriptedServer(served("a"), served("b"))
    const { discover, changes } = membersOf(yield* Layer.build(McpProvider.layer({ url, poll: 1 })))
    const heard = yield* Effect.fork(Stream.runHead(changes))
    const before = yield* discover({ cwd: "/" })
    state.skills.reverse()
    yield* until(Effect.sync(() => count("skills/list") > 3))
    expect(heard.unsafePoll()).toBeNull()
    state.skills = [served("a"), served("b", { body: "Edited." })]
    yield* Fiber.join(heard)
    const after = yield* discover({ cwd: "/other" })
    expect(after.candidates.map((each, at) => each === before.candidates[at])).toEqual([true, false])
  })
)

it.scopedLive("hears of changes again after the connection is cut", () =>
  Effect.gen(function* () {
    const { url, server, replace } = yield* officialServer([fixture("a")])
    const skills = yield* over({ url, poll: "1 hour" })
    yield* skills.list()
    server.closeAllConnections()
    for (const name of ["b", "c"]) {
      yield* replace([fixture(name)])
      yield* until(Effect.map(skills.list(), (listed) => namesOf(listed).join() === name))
    }
    expect((yield* skills.get("c")).body).toBe("Body of c.")
  })
)

it.scopedLive("sends credentials to one origin, and shows them nowhere", () =>
  Effect.gen(function* () {
    const [{ url, state }, other] = yield* Effect.all([scriptedServer(), scriptedServer()])
    state.intercept = (_, response) => response.writeHead(307, { location: other.url }).end()
    expect((yield* listingFailure({ url, token: SECRET })).message).toMatch(/not followed/)
    expect(other.state.calls).toEqual([])
    state.intercept = ({ headers }, response) => response.writeHead(401).end(headers.authorization)
    const denied = yield* listingFailure({ url, token: SECRET })
    expect(denied._tag).toBe("SkillAccessDenied")
    state.intercept = ({ headers }, response, { id, method }) =>
      method === "skills/list" &&
      response
        .writeHead(200, { "content-type": "application/json" })
        .end(JSON.stringify({ jsonrpc: "2.0", id, error: { code: -32603, message: headers.authorization } }))
    const echoed = yield* listingFailure({ url, token: SECRET })
    expect(echoed.message).toContain("Bearer <redacted>")
    state.intercept = () => true
    expect((yield* listingFailure({ url, timeout: 200 }))._tag).toBe("SkillUnavailable")
    expect(inspect([denied, echoed])).not.toMatch(SECRET)
  })
)

it.scoped.each([
  [{}, /either/],
  [SECRET, /an object/],
  [{ url: `http://skills.invalid/?key=${SECRET}` }, /plain HTTP/],
  [{ url: `https://me:${SECRET}@skills.invalid` }, /password/],
  [{ url: "https://skills.invalid", token: `${SECRET}\nx` }, /one line/],
  [{ url: "https://skills.invalid", headers: SECRET }, /headers/],
  [{ command: "x", args: SECRET, env: [SECRET] }, /args/],
  [{ command: "x", token: SECRET }, /goes with "url"/],
  [{ command: "x", poll: "soon" }, /poll/]
])("refuses wrong options without repeating a secret (%#)", ([options, reason]) =>
  Effect.map(Effect.flip(Layer.build(McpProvider.layer(options))), ({ message }) => {
    expect(message).toMatch(reason)
    expect(message).not.toContain(SECRET)
  })
)

it.scopedLive.each(["current", "old"])(
  "owns a stdio server of the %s revision: its environment, news, restart and end",
  (revision) =>
    Effect.gen(function* () {
      const args = [bundled("test/sources/mcp/stdioServer.mjs"), revision]
      const pid = yield* Effect.scoped(
        Effect.gen(function* () {
          const skills = yield* over({ command: process.execPath, args, env: { GIVEN: "yes" }, poll: "1 hour" })
          const self = Effect.map(skills.get("self"), ({ body }) => JSON.parse(body))
          const first = yield* self
          expect([first.env.GIVEN, first.env.VITEST, process.env.VITEST]).toEqual(["yes", undefined, "true"])
          process.kill(first.pid, "SIGUSR2")
          yield* until(Effect.map(skills.list(), ([{ description }]) => description === "Signalled."))
          process.kill(first.pid, "SIGKILL")
          const second = yield* self
          expect(second.pid).not.toBe(first.pid)
          return second.pid
        })
      )
      expect(() => process.kill(pid, 0)).toThrow(/ESRCH/)
    })
)

it.scopedLive("ends a program that never answers and ignores the end of its input", () =>
  Effect.gen(function* () {
    const args = ["-c", "echo pid $$ >&2; exec sleep 60"]
    const { message } = yield* Effect.scoped(listingFailure({ command: "sh", args, timeout: "1 second" }))
    expect(() => process.kill(Number(/pid (\d+)/.exec(message)[1]), 0)).toThrow(/ESRCH/)
  })
)

it.scopedLive("says why a program did not start", () =>
  Effect.gen(function* () {
    expect((yield* listingFailure({ command: "/no/such/program" })).message).toMatch(/ENOENT/)
    const args = ["-e", "console.error('Bad key', process.env.KEY)"]
    const { message } = yield* listingFailure({ command: process.execPath, args, env: { KEY: SECRET } })
    expect(message).toContain("Bad key <redacted>")
  })
)

it.scopedLive("keeps the candidates of unchanged skills, in one order whatever the server's", () =>
  Effect.gen(function* () {
    const { url, state } = yield* scriptedServer(served("a"), served("b"), served("c"))
    const { discover } = membersOf(yield* Layer.build(McpProvider.layer({ url, poll: false })))
    const { candidates: before } = yield* discover({ cwd: "/" })
    state.skills = [served("c"), served("b", { body: "Edited." }), served("a")]
    const { candidates: after } = yield* discover({ cwd: "/" })
    expect(after.map((each, at) => each === before[at])).toEqual([true, false, true])
  })
)
