import { execFile } from "node:child_process"
import { join } from "node:path"
import { promisify } from "node:util"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { onTestFinished } from "vitest"
import { createSkills } from "../../src/adapters/promise/index.js"
import { repository } from "../sources/git/repository.js"
import { binPath, cli } from "../support/cli.js"
import { skillMd, tempTree, writeTree } from "../support/files.js"
import { hasPostgres, startPostgres } from "../support/postgres.js"
import { namesOf } from "../support/service.js"
import { staticServer } from "../support/staticServer.js"

/** A project whose default root must stay unread once a source is named. */
const project = () => tempTree({ ".agents/skills/local/SKILL.md": skillMd("local") })
const folderOf = (name: string) => tempTree({ [`${name}/SKILL.md`]: skillMd(name) })
const listed = (...args: Array<string>) =>
  JSON.parse(cli(["list", "--json", ...args], { cwd: project() }).stdout).skills
const configIn = (folder: string, config: object) =>
  join(writeTree(folder, { "config.json": JSON.stringify(config) }), "config.json")

it.scopedLive("reads a site from --url and from createSkills", () =>
  Effect.gen(function* () {
    const site = tempTree()
    cli(["build", "--root", folderOf("remote"), "--out", site])
    const url = yield* staticServer(site)
    yield* Effect.promise(async () => {
      const { stdout } = await promisify(execFile)(process.execPath, [binPath, "list", "--json", "--url", url], {
        cwd: project()
      })
      await using skills = await createSkills({ urls: [url], cwd: project() })
      expect([namesOf(JSON.parse(stdout).skills), namesOf(await skills.list())]).toEqual([["remote"], ["remote"]])
    })
  })
)

it("reads a repository from --git, and from the file with a ref, a path and the host's word", () => {
  const { base, folder, first, commit } = repository({
    "team/old/SKILL.md": skillMd("old"),
    "other/SKILL.md": skillMd("other")
  })
  commit({ "team/new/SKILL.md": skillMd("new") })
  expect(namesOf(listed("--git", folder))).toEqual(["new", "old", "other"])
  const config = configIn(base, { repositories: [{ git: "./skills", ref: first, path: "team", category: "raw" }] })
  expect(listed("--config", config)).toMatchObject([{ name: "old", withheld: true }])
})

it.runIf(hasPostgres())("reads a namespace from --database", async () => {
  const { url, close } = await startPostgres()
  onTestFinished(close)
  cli(["publish", "--root", folderOf("tenant"), "--to", url, "--namespace", "acme"])
  expect(namesOf(listed("--database", url, "--namespace", "acme"))).toEqual(["tenant"])
  expect(listed("--database", url)).toEqual([])
})

it("reads an MCP server from the file", () => {
  const mcpServers = { team: { command: process.execPath, args: [binPath, "serve", "--root", "."] } }
  expect(listed("--config", configIn(folderOf("served"), { mcpServers }))).toMatchObject([
    { name: "served", provider: "team" }
  ])
})

it.each([
  ["--url", "hunter2.example"],
  ["--database", "mysql://me:hunter2@127.0.0.1/db"]
])("refuses a wrong %s with exit 2, without repeating it", (flag, value) => {
  const { status, stderr } = cli(["list", flag, value])
  expect([status, stderr.includes("hunter2")]).toEqual([2, false])
})
