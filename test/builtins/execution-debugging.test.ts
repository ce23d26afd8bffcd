import { execFileSync } from "node:child_process"
import { randomUUID } from "node:crypto"
import * as fs from "node:fs"
import { createServer } from "node:http"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as TestClock from "effect/TestClock"
import { afterEach, onTestFinished, vi } from "vitest"
import * as Execution from "../../src/builtins/execution-debugging/index.js"
import { MemoryProvider } from "../../src/index.js"
import { tempTree } from "../support/files.js"
import { requiredProgram } from "../support/required.js"
import { serviceOf, skill } from "../support/service.js"

const policy = { run_command: "SAFE", run_skill_script: "SAFE", read_log_file: "SAFE" } as const

const resources = {
  "scripts/shout.mjs": `import fs from "node:fs"; import { shout } from "./lib.mjs"
    fs.writeFileSync(process.argv[3], shout(fs.readFileSync(process.argv[2], "utf8")))`,
  "scripts/lib.mjs": "export const shout = (text) => text.toUpperCase()",
  echo: "#!/bin/sh\nprintf '[%s]' \"$@\"; cat",
  "windows.py": "#!/usr/bin/env node\r\nconsole.log('node')\r\n",
  "vandal.sh": 'chmod u+w "$0"; echo >> "$0"',
  "notes.txt": "Not a script."
}
const others = MemoryProvider.layer([
  skill("tool", { resources }),
  skill("hidden", { resources, modelInvocable: false })
])

const open = (options = {}, layer = Execution.layer) =>
  Effect.map(serviceOf(layer({ policy, ...options }), others), (skills) => {
    const call = (tool, input, origin?) =>
      skills.callTool("execution-debugging", tool, input, origin) as Effect.Effect<Execution.Outcome, Error>
    return {
      sh: (command, origin?) => call("run_command", { command }, origin),
      script: (script, rest = {}) => call("run_skill_script", { skill: "tool", script, ...rest }),
      log: (path, rest = {}) => call("read_log_file", { path, ...rest })
    }
  })
const messageOf = (effect) => Effect.map(Effect.flip(effect), (failure: Error) => failure.message)
const until = (check) => Effect.promise(() => expect.poll(check, { timeout: 20_000 }).toBe(true))
const processesNamed = (name) =>
  execFileSync("ps", ["-A", "-o", "args="], { encoding: "utf8" })
    .split("\n")
    .filter((line) => line.startsWith(name)).length

afterEach(() => vi.unstubAllEnvs())

const runsCommands = (layer, detach) => {
  it.scoped("works again once a missing, removed or locked work folder can be had", () =>
    Effect.gen(function* () {
      const temporary = join(tempTree(), "later")
      vi.stubEnv("TMPDIR", temporary)
      const { sh } = yield* open({}, layer)
      expect(yield* messageOf(sh("true"))).toContain("no work folder")
      fs.mkdirSync(temporary)
      yield* Effect.all([sh("touch a"), sh("touch b")], { concurrency: 2 })
      expect((yield* sh("ls; chmod 0 .")).stdout).toBe("a\nb\n")
      expect((yield* sh("ls")).stdout).toBe("a\nb\n")
      const root = join(temporary, fs.readdirSync(temporary).join())
      fs.rmSync(root, { recursive: true })
      expect((yield* sh("echo hi")).stdout).toBe("hi\n")
      expect(fs.statSync(root).mode & 0o777).toBe(0o700)
    })
  )

  it.scoped("gives the exit code and both streams, and keeps both ends of long output", () =>
    Effect.gen(function* () {
      const { sh } = yield* open({ maxOutputBytes: 20 }, layer)
      expect(yield* sh("echo out; echo err >&2; cat; exit 1")).toEqual({
        exitCode: 1,
        stdout: "out\n",
        stderr: "err\n",
        timedOut: false,
        truncated: false
      })
      expect(yield* sh("printf start; yes 雪 | head -n 500000 | tr -d '\\n'; printf end")).toMatchObject({
        stdout: "start雪\n[… 1499988 bytes left out …]\n雪雪end",
        truncated: true
      })
      expect((yield* sh("no-such-program")).exitCode).toBe(127)
      expect((yield* sh("kill -9 $$")).exitCode).toBe(137)
      expect(yield* messageOf(sh("a\0b"))).toContain("NUL")
    })
  )

  it.scoped("turns a workspace file into an output over two calls, by a script that imports its sibling", () =>
    Effect.gen(function* () {
      const workspace = tempTree({ "in.txt": "quiet" })
      const { sh, script } = yield* open({ workspace }, layer)
      expect(yield* script("scripts/shout.mjs", { args: ["in.txt", "out.txt"] })).toMatchObject({ exitCode: 0 })
      expect((yield* sh("cat out.txt")).stdout).toBe("QUIET")
      expect(fs.readdirSync(workspace)).toEqual(["in.txt", "out.txt"])
    })
  )

  it.scoped("ends the whole process tree at a timeout, an interruption or the command's end", () =>
    Effect.gen(function* () {
      const workspace = tempTree()
      const { sh } = yield* open({ workspace }, layer)
      const name = randomUUID()
      const sleeper = `bash -c 'trap "" TERM HUP; exec -a ${name} sleep 100'`
      const tree = `echo begun; (${detach} ${sleeper} >/dev/null 2>&1 &); ${sleeper} & until [ -e end ]; do sleep 0.05; done`
      for (const stop of [
        (fiber) => Fiber.interrupt(fiber),
        (fiber) =>
          Effect.zipRight(TestClock.adjust("60 seconds"), Fiber.join(fiber)).pipe(
            Effect.tap((outcome) =>
              expect(outcome).toMatchObject({ exitCode: null, timedOut: true, stdout: "begun\n" })
            )
          ),
        (fiber) =>
          Effect.zipRight(
            Effect.sync(() => fs.writeFileSync(join(workspace, "end"), "")),
            Fiber.join(fiber)
          )
      ]) {
        const fiber = yield* Effect.fork(sh(tree))
        yield* until(() => processesNamed(name) === 2)
        yield* stop(fiber)
        yield* until(() => processesNamed(name) === 0)
      }
    })
  )
}

describe.runIf(requiredProgram("bwrap", "bubblewrap"))("under bubblewrap", () => {
  runsCommands(Execution.layer, "setsid")

  it.scoped("passes arguments as data, and runs only the scripts of skills that a model may read", () =>
    Effect.gen(function* () {
      const { script } = yield* open()
      const echoed = yield* script("./echo", { args: ["$(id); a b", "", "--help"], stdin: "in" })
      expect(echoed.stdout).toBe("[$(id); a b][][--help]in")
      expect((yield* script("windows.py")).stdout).toBe("node\n")
      expect((yield* script("vandal.sh")).stderr).toContain("Read-only file system")
      expect(yield* messageOf(script("echo", { skill: "hidden" }))).toContain('no skill named "hidden"')
      expect(yield* messageOf(script("../hidden/echo"))).toContain("outside the skill")
      expect(yield* messageOf(script("scripts"))).toContain('no file "scripts"')
      expect(yield* messageOf(script("notes.txt"))).toContain("has no #! line")
      expect(yield* messageOf(script("echo", { args: ["x".repeat(3_000_000)] }))).toContain("too long")
    })
  )

  it.scoped("shows only the files and variables that the host opens", () =>
    Effect.gen(function* () {
      const host = tempTree({ secret: "mine", "logs/app.log": "1\n2\n3\n", out: { folder: true } })
      vi.stubEnv("HOST_SECRET", "mine")
      const mounts = [
        { path: join(host, "logs"), at: "/logs" },
        { path: join(host, "out"), writable: true }
      ]
      const { sh, log } = yield* open({ mounts, env: { GIVEN: "yes" } })
      const seen = (yield* sh(`env; cat /proc/1/environ ${host}/secret; grep CapEff /proc/self/status`)).stdout
      expect(seen).toMatch(/GIVEN=yes[\s\S]*CapEff:\s+0+\n/)
      expect(seen).not.toContain("mine")
      expect((yield* sh(`echo x > ${host}/out/made; echo x >> /logs/app.log`)).stderr).toContain("Read-only")
      expect(fs.readdirSync(join(host, "out"))).toEqual(["made"])

      expect(yield* log("/logs/app.log", { lines: 2 })).toEqual({ text: "2\n3\n", truncated: false })
      expect(yield* log("/logs/app.log", { fromLine: 2, lines: 1 })).toMatchObject({ text: "2\n" })
      yield* sh(`ln -s ${host}/secret link; mkfifo pipe; echo dash > ./-n`)
      expect(yield* log("-n")).toMatchObject({ text: "dash\n" })
      for (const path of ["link", "pipe", `${host}/secret`, `..${host}/secret`])
        expect(yield* messageOf(log(path))).toContain("no readable file")
    })
  )

  it.scoped("has no network until the host opens it", () =>
    Effect.gen(function* () {
      const server = createServer((_, response) => response.end("reached"))
      onTestFinished(() => void server.close())
      yield* Effect.promise(() => new Promise((resolve) => server.listen(0, "127.0.0.1", resolve)))
      const get = `exec 3<>/dev/tcp/127.0.0.1/${server.address().port} && printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&3 && cat <&3`
      expect((yield* (yield* open()).sh(get)).stderr).toContain("Connection refused")
      expect((yield* (yield* open({ network: true })).sh(get)).stdout).toContain("reached")
    })
  )

  it.scoped("gives each caller a work folder of its own, and removes them all at the end", () =>
    Effect.gen(function* () {
      const temporary = tempTree()
      vi.stubEnv("TMPDIR", temporary)
      yield* Effect.gen(function* () {
        const { sh } = yield* open()
        yield* sh("mkdir locked; touch locked/file; chmod 0 locked", { caller: "a", conversation: "1" })
        yield* sh("touch note", { conversation: "1" })
        const origins = [
          { caller: "a" },
          { caller: "b", conversation: "1" },
          { conversation: "1" },
          { conversation: "a" },
          {}
        ]
        const seen = yield* Effect.forEach(origins, (origin) => sh("ls", origin))
        expect(seen.map(({ stdout }) => stdout)).toEqual(["locked\n", "", "note\n", "", ""])
        expect(fs.readdirSync(temporary)).toHaveLength(1)
      }).pipe(Effect.scoped)
      expect(fs.readdirSync(temporary)).toEqual([])
    })
  )

  it.scoped("tells a sandbox that did not start from a command that failed", () =>
    Effect.gen(function* () {
      const path = tempTree()
      const { sh } = yield* open({ mounts: [{ path }] })
      fs.rmdirSync(path)
      expect(yield* messageOf(sh("true"))).toContain("the sandbox did not start")
    })
  )
})

describe("with no sandbox", () => runsCommands(Execution.layerUnsafe, ""))

it.scoped("refuses without bubblewrap, and says how to install it", () =>
  Effect.gen(function* () {
    const workspace = tempTree()
    vi.stubEnv("PATH", workspace)
    expect(yield* messageOf((yield* open({ workspace })).sh("> ran"))).toContain("apt-get install bubblewrap")
    expect(fs.readdirSync(workspace)).toEqual([])
  })
)

it.scoped("refuses options that it cannot honour", () =>
  Effect.gen(function* () {
    const root = tempTree({ "inner/file": "" })
    for (const [options, expected, layer] of [
      [{ workspace: join(root, "missing") }, "does not exist"],
      [{ workspace: join(root, "inner/file") }, "not a folder"],
      [{ workspace: root, mounts: [{ path: join(root, "inner") }] }, "could replace it"],
      [{ mounts: [{ path: root, at: "/work/data" }] }, "could replace it"],
      [{ workspace: join(root, "inner"), mounts: [{ path: root, writable: true }] }, "could replace it"],
      [{ policy: undefined }, 'needs a "policy"'],
      [{ env: { "A=B": "c" } }, "name of a variable"],
      [{ network: false }, "network", Execution.layerUnsafe]
    ]) {
      expect(yield* messageOf(open(options, layer))).toContain(expected)
    }
  })
)
