import { spawnSync } from "node:child_process"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { bundled } from "../support/bundled.js"
import { skillMd } from "../support/files.js"
import { readAndExit } from "../support/forgetful.js"
import { repository, until } from "./git/repository.js"
import { answer, serve, singles, wellKnown } from "./http/site.js"
import { officialServer, scriptedServer, served } from "./mcp/servers.js"

const program = (...args: Array<string>) => ({
  command: process.execPath,
  args: [bundled("test/sources/mcp/stdioServer.mjs"), ...args]
})

/** An orphan that has ended may stay a zombie, where nothing reaps it. */
const isRunning = (pid: number) =>
  Effect.sync(() => /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", String(pid)]).stdout.toString()))

// PostgreSQL's own cases are beside its server.
describe("a process that never closes its source ends once its calls are answered", () => {
  it.scopedLive("over HTTP", () =>
    Effect.gen(function* () {
      const { url } = yield* serve(wellKnown(singles("a")))
      expect(yield* readAndExit("http", { url })).toEqual(["Body."])
    })
  )

  it.scopedLive.each([60_000, 20])("over git, with a poll of %i", (poll) =>
    Effect.gen(function* () {
      const repo = repository({ "a/SKILL.md": skillMd("a") })
      expect(yield* readAndExit("git", repo.options({ poll }))).toEqual(["Body."])
    })
  )

  it.scopedLive.each([
    { kind: "current", closes: false },
    { kind: "old", closes: false },
    { kind: "stubborn", closes: false },
    { kind: "stubborn", closes: true }
  ])("over an MCP program, which ends too: %j", ({ kind, closes }) =>
    Effect.gen(function* () {
      const [body] = yield* readAndExit("mcp-client", program(kind), { closes })
      yield* until(isRunning(JSON.parse(body).pid), (is) => !is)
    })
  )

  it.scopedLive("over MCP with a subscription", () =>
    Effect.gen(function* () {
      const files = { "SKILL.md": { content: Buffer.from(skillMd("a")) } }
      const { url, server } = yield* officialServer([{ name: "a", files }])
      const methods = []
      server.on("request", ({ headers }) => methods.push(headers["mcp-method"]))
      expect(yield* readAndExit("mcp-client", { url })).toEqual(["Body."])
      expect(methods).toContain("subscriptions/listen")
    })
  )

  it.scopedLive("over MCP with an old server's open stream", () =>
    Effect.gen(function* () {
      const { url, state } = yield* scriptedServer(served("a"))
      state.streams = []
      const meanwhile = until(
        Effect.sync(() => state.streams.length),
        (count) => count > 0
      )
      expect(yield* readAndExit("mcp-client", { url }, { meanwhile })).toEqual(["Body."])
    })
  )

  it.scopedLive.each(["http", "git", "mcp-client", "postgres"])("while %s is down and is being retried", (source) =>
    Effect.gen(function* () {
      const { url } = yield* serve({ "*": answer(503) })
      const repo = repository()
      const options = {
        git: repo.options({ git: join(repo.base, "absent"), poll: 20 }),
        postgres: { url: url.replace("http:", "postgres:"), poll: 20 }
      }
      expect(yield* readAndExit(source, options[source] ?? { url, poll: 20 })).toEqual([])
    })
  )
})
