import { execFile } from "node:child_process"
import * as fs from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import {
  byChat,
  cases,
  clients,
  folders,
  KEY,
  modelServer,
  pupil,
  sea,
  triggers,
  within
} from "../authoring/eval/support.js"
import { binPath, cli } from "../support/cli.js"
import { tempTree } from "../support/files.js"

/** Leaves this process free to serve the model. */
const running = (args: Array<string>, cwd: string, env: object) =>
  new Promise((resolve) =>
    execFile(process.execPath, [binPath, ...args], { cwd, env }, (failure, stdout, stderr) =>
      resolve({ status: failure?.code ?? 0, stdout, stderr })
    )
  )

it("ranks a skill against those beside it, as text, JSON and annotations", () => {
  const cwd = tempTree({ ...sea, ...triggers("tides", { "high water": true, "\u001B[2J\n::error::a bowline": true }) })
  const text = cli(["eval", "tides"], { cwd })
  expect(text).toMatchObject({ status: 1, stderr: "" })
  expect(text.stdout).toMatch(/behind knots.*among 3 skills: 1 passed, 1 failed.*not a model's choices/s)
  expect(text.stdout).not.toContain("\u001B")
  expect(cli(["eval", "tides", "--format", "github"], { cwd }).stdout.match(/^::.*?::/gm)).toEqual([
    "::error file=tides/evals/trigger-evals.json,line=6,title=trigger-missed::"
  ])
  expect(
    JSON.parse(cli(["eval", "tides", "--root", ".", "--exclude", "knots", "--json"], { cwd }).stdout)
  ).toMatchObject({
    among: 2,
    skills: [{ queries: [{ rank: 1 }, { rank: null, beatenBy: null }] }]
  })
})

it("counts the calls, asks the model with the key from the environment, and caches its answers", async () => {
  const cwd = tempTree({
    ...sea,
    ...triggers("tides", { "a bowline": false }),
    ...cases("tides", { prompt: "When?", assertions: ["It says SLACK-WATER"] })
  })
  const { url, asked } = await modelServer(pupil)
  const env = { XDG_CACHE_HOME: tempTree(), OPENAI_API_KEY: KEY }
  const run = (...more) => running(["eval", ".", "--model-url", url, "--model", "m", ...more], cwd, env)
  expect(await run()).toEqual({
    status: 0,
    stdout: expect.stringMatching(/1 of 1 claim \(100%\), in 110 tokens.*0 of 1 claim.*\+100 points.*Made 7 calls/s),
    stderr:
      "Asking m: 5 conversations and 2 judgings. That takes from 7 calls to 44 calls, less those that are cached.\n"
  })
  expect(asked.map(({ authorization }) => authorization)).toEqual(Array(7).fill(`Bearer ${KEY}`))
  expect(JSON.parse((await run("--json")).stdout).model).toMatchObject({ calls: 0, cached: 7 })
  expect(JSON.parse((await run("--json", "--no-cache", "--runs", "1")).stdout).model).toMatchObject({
    calls: 5,
    cached: 0
  })
})

it.each([
  [["--model", "m"], "both --model-url and --model"],
  [["--model", "m", "--model-url", "localhost:1"], "--model-url: It must be a whole URL"],
  [["--model", "m", "--model-url", "http://localhost:1", "--key-env", KEY], "is not set"],
  [["--json", "--format", "github"], "cannot go with"]
])("refuses %j", (args, message) => {
  const { status, stderr } = cli(["eval", ".", ...args], { cwd: tempTree() })
  expect([status, stderr.includes(KEY), stderr]).toEqual([2, false, expect.stringContaining(message)])
})

it("converts a rule with a starter trigger set, which does not pass until it is filled in", () => {
  const cwd = tempTree({ "Style Guide.mdc": "---\ndescription: House style.\nalwaysApply: true\n---\nUse tabs.\n" })
  expect(cli(["init", "--from", "Style Guide.mdc", "--triggers"], { cwd })).toMatchObject({
    status: 0,
    stdout: "style-guide/SKILL.md\n",
    stderr: expect.stringContaining('Style Guide.mdc:3: warning: "Always apply" was not carried over')
  })
  expect(cli(["eval", "style-guide"], { cwd })).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("eval-placeholder")
  })
  expect(cli(["validate", ".", "--max-tokens-per-load", "2"], { cwd })).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("tokens-per-load")
  })
  expect(fs.readdirSync(join(cwd, "style-guide"))).toEqual(["SKILL.md", "evals"])
})

it.each(clients)("tries again through %s after a 429 or a 503", async (_, client) => {
  const root = tempTree({ ...sea, ...triggers("tides", { a: false }) })
  const replies = [{ status: 429, headers: { "retry-after": "1" } }, { status: 503 }, "Done."]
  const { url } = await modelServer(() => replies.shift())
  const report = await within(client(url, [root], { runs: 1 }), folders(root))
  expect([report.passed, report.model.calls, replies]).toEqual([true, 1, []])
})

it("gives up on a call that takes too long", async () => {
  const root = tempTree({ ...sea, ...triggers("tides", { a: false }) })
  const { url } = await modelServer(() => new Promise(() => {}))
  const report = await within(byChat(url, [root], { timeout: 50 }), folders(root))
  expect(report.skills[0].queries).toMatchObject([{ outcome: "error", error: "The model took more than 50ms." }])
})
