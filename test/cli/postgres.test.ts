import { describe, expect, it } from "vitest"
import { useServer } from "../sources/postgres/server.js"
import { cli } from "../support/cli.js"
import { skillMd, tempTree, writeTree } from "../support/files.js"
import { hasPostgres } from "../support/postgres.js"

describe.runIf(hasPostgres())("publish, history and rollback", () => {
  const server = useServer()

  it("takes a folder through its releases", async () => {
    const { url } = await server.createDatabase()
    const root = tempTree({ "a/SKILL.md": skillMd("a") })
    const publish = (...more) => cli(["publish", "--to", url, "--root", root, ...more])
    expect(publish()).toMatchObject({
      status: 0,
      stderr: "",
      stdout: '+ a\nPublished release 1 of "default": 1 skill added, 0 changed, 0 removed, 0 unchanged.\n'
    })
    writeTree(root, { "a/note.txt": "New.", "b/SKILL.md": skillMd("b") })
    expect(publish("--dry-run").stdout).toMatch(/^\+ b\n~ a\nDry run/)
    expect(JSON.parse(publish("--json").stdout)).toMatchObject({ release: 2, sent: { files: 2 } })
    expect(cli(["rollback", "--database", url]).stdout).toContain('Release 3 of "default" restores release 1')
    expect(publish("--keep", "2").stdout).toContain("Pruned 2 releases and 0 files.")
    expect(cli(["history", "--database", url]).stdout).toMatch(/^4 .* 2 skills .*\n3 .* rollback to 1\n$/)
    expect(cli(["rollback", "1", "--database", url])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("no release 1")
    })
  })

  it("shows authors and names, and reads the release that a configuration pins", async () => {
    const { url } = await server.createDatabase()
    const root = tempTree(Object.fromEntries([..."abcdefg"].map((name) => [`${name}/SKILL.md`, skillMd(name)])))
    cli(["publish", "--to", url, "--root", root, "--author", "Ann \u202Eevil"])
    cli(["publish", "--to", url, "--root", writeTree(root, { "a/new.txt": "" }), "--exclude", "b"])
    cli(["rollback", "--database", url, "--author", "bo"])
    const { stdout } = cli(["history", "--database", url])
    expect(stdout).toMatch(
      /^3 .* bo +\+b ~a +rollback to 1\n2 .* ~a -b\n1 .* Ann .*evil +\+a \+b \+c \+d \+e and 2 more\n$/
    )
    expect(stdout).not.toContain("\u202E")
    expect(JSON.parse(cli(["history", "--database", url, "--json"]).stdout)[2].names.added).toHaveLength(7)

    const pinned = (release) => {
      const folder = tempTree({ "skills.json": JSON.stringify({ databases: [{ url, release }] }) })
      return cli(["list", "--config", `${folder}/skills.json`])
    }
    expect(pinned(2).stdout).toMatch(/^a .*\nc /)
    expect(pinned(9)).toMatchObject({ stdout: "", stderr: expect.stringContaining("has no release 9") })
    expect(pinned(9).status).not.toBe(0)
  })

  it("says what is wrong, and never the password", async () => {
    const { url } = await server.createDatabase()
    const root = tempTree({ "a/SKILL.md": skillMd("a"), "broken/SKILL.md": "Nothing." })
    for (const [status, words, ...args] of [
      [1, "broken/SKILL.md", "publish", "--to", url, "--root", root],
      [1, "--allow-empty", "publish", "--to", url, "--root", tempTree()],
      [1, "no skill tables yet", "history", "--database", url],
      [1, "refused access", "history", "--database", url.replace("@", "x@")],
      [2, "percent-encoded", "history", "--database", url.replace("postgres:", "http:")],
      [2, "namespace: It must be", "history", "--database", url, "--namespace", "a\tb"],
      [2, "author: It must be", "rollback", "--database", url, "--author", "a\tb"],
      [2, "must be a number", "rollback", url, "--database", url]
    ]) {
      const result = cli(args)
      expect(result).toMatchObject({ status, stdout: "", stderr: expect.stringContaining(words) })
      expect(result.stderr).not.toContain(server.password)
    }
  })
})
