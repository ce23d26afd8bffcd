import { execFileSync, spawn } from "node:child_process"
import { expect, it, onTestFinished } from "vitest"
import { bundled } from "./support/bundled.js"
import { cli } from "./support/cli.js"
import { skillMd, tempTree } from "./support/files.js"
import { announcedUrl } from "./support/listening.js"
import { hasPostgres, startPostgres } from "./support/postgres.js"

const run = (...args: Array<string>) => execFileSync(process.execPath, args, { encoding: "utf8" })

it.each([
  ["compose-layers", "references/causes.md"],
  ["coding-host", "migrations offered: false\nwith a .sql file open: true\n/review answers: ran, refused\n"],
  ["embed-in-scope", "after: greet\n"]
])("examples/%s.ts runs", (name, expected) => {
  expect(run(bundled(`examples/${name}.ts`))).toContain(expected)
})

it("examples/credential-handoff.ts goes on after a sign-in, and tells the model no token or address", () => {
  const [before, after] = run(bundled("examples/credential-handoff.ts")).split(/^person is shown: .*\n/m)
  expect([before, after]).toEqual([
    expect.stringContaining("asked to sign in"),
    "model is told: Order A1 has shipped.\n"
  ])
  expect(before).not.toMatch(/token|http/)
})

it.runIf(hasPostgres())("examples/multi-tenant-service.ts keeps tenants apart, across two processes", async () => {
  const postgres = await startPostgres()
  onTestFinished(postgres.close)
  const start = async () => {
    const child = spawn(process.execPath, [bundled("examples/multi-tenant-service.ts")], {
      env: { DATABASE_URL: postgres.url, PORT: "0" }
    })
    onTestFinished(() => void child.kill("SIGKILL"))
    const url = await announcedUrl(child, /Listening on (http:[\d/.:]+)\D/, child.stdout)
    return (tenant) => async (method, path, body?) => {
      const headers = { "x-tenant": tenant, "x-user": `of-${tenant}`, "content-type": "application/json" }
      return (await fetch(url + path, { method, headers, body: JSON.stringify(body) })).json()
    }
  }
  const [first, second] = await Promise.all([start(), start()])
  const [acme, globex, acmeElsewhere] = [first("acme"), first("globex"), second("acme")]
  const namesOf = async (tenant) => (await tenant("GET", "/skills")).map(({ name }) => name)

  const files = { "SKILL.md": skillMd("refunds", "metadata:\n  include_tools: refund") }
  expect(await acme("POST", "/check", "No fence.")).toEqual([expect.stringContaining("frontmatter")])
  expect(await namesOf(acme)).toEqual(["tone"])
  expect(await acme("PUT", "/skills", { files, ifRelease: 0 })).toEqual({ release: 1 })
  expect((await acme("PUT", "/skills", { files, ifRelease: 0 })).message).toContain("is at release 1")
  expect([await namesOf(acme), await namesOf(globex)]).toEqual([["refunds", "tone"], ["tone"]])

  const { state } = await acme("POST", "/calls", { tool: "load_skill", input: { name: "refunds" } })
  const { pending } = (await acme("POST", "/calls", { tool: "refund", input: { order: "A1" }, state })).result
  expect([await acmeElsewhere("GET", "/approvals"), await globex("GET", "/approvals")]).toEqual([[pending], []])
  expect(await globex("POST", `/approvals/${pending.id}`)).toMatchObject({ _tag: "Refused" })
  expect(await acmeElsewhere("POST", `/approvals/${pending.id}`)).toBe("Refunded A1 for of-acme.")
  expect(await acme("POST", `/approvals/${pending.id}`)).toMatchObject({ _tag: "Refused" })

  expect([await acme("GET", "/usage"), await globex("GET", "/usage")]).toMatchObject([
    [
      { type: "load", skill: "refunds", caller: "of-acme" },
      { type: "call", tool: "refund", error: "ApprovalPending" }
    ],
    []
  ])
  expect([await acme("DELETE", "/skills/refunds"), await namesOf(acme)]).toEqual([{ release: 2 }, ["tone"]])
})

it("the example skills load without a diagnostic", () => {
  const { skills, diagnostics } = JSON.parse(cli(["list", "--root", "examples/skills", "--json"]).stdout)
  expect([skills.length, diagnostics]).toEqual([3, []])
})

it("the csv-profile script counts quoted and empty cells", () => {
  const folder = tempTree({ "a.csv": '\uFEFFport;depth\r\n"Brest; FR";12\r\nCork;\r\n' })
  expect(JSON.parse(run("examples/skills/csv-profile/scripts/profile.mjs", `${folder}/a.csv`))).toMatchObject({
    rows: 2,
    columns: [
      { name: "port", distinct: 2, examples: ["Brest; FR", "Cork"] },
      { name: "depth", empty: 1, numeric: 1 }
    ]
  })
})
