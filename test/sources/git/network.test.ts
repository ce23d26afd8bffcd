import { execFileSync, spawn } from "node:child_process"
import { randomBytes } from "node:crypto"
import { once } from "node:events"
import * as fs from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { onTestFinished, vi } from "vitest"

import { parseAddress } from "../../../src/sources/git/address.js"

import { bundled } from "../../support/bundled.js"

import { skillMd, writeTree } from "../../support/files.js"
import { commitsOf, messagesOf, refreshed, repository, until } from "./repository.js"
import { gitServer } from "./server.js"

const tree = { "a/SKILL.md": skillMd("a") }
const eventually = (holds: () => boolean) => until(Effect.sync(holds), Boolean)

const script = (folder: string, name: string, text: string) => {
  fs.chmodSync(join(writeTree(folder, { [name]: `#!/bin/sh\n${text}\n` }), name), 0o755)
  return join(folder, name)
}

const everythingIn = (folder: string) =>
  fs
    .readdirSync(folder, { recursive: true, withFileTypes: true })
    .map((entry) => entry.name + (entry.isFile() ? fs.readFileSync(join(entry.parentPath, entry.name)) : ""))
    .join()

it.scopedLive.each(["me:T0K%2FEN", "T0K%2FEN"])(
  "logs in with %s, which shows in no output, argument or file",
  (login) =>
    Effect.gen(function* () {
      const repo = repository(tree)
      const { state, url } = yield* gitServer(repo.folder)
      state.login = login.includes(":") ? "me:T0K/EN" : "T0K/EN:"
      const real = execFileSync("sh", ["-c", "command -v git"]).toString().trim()
      script(repo.home, "bin/git", `echo "$@" >> ${repo.home}/arguments\nexec ${real} "$@"`)
      vi.stubEnv("PATH", `${repo.home}/bin:${process.env.PATH}`)
      writeTree(repo.home, { ".gitconfig": "[credential]\nhelper = store\n" })

      const skills = yield* repo.open({ git: url(login) })
      const allowed = yield* skills.snapshot()
      expect(allowed.skills[0]?.source).toBe(`${url()}#${repo.first}`)
      yield* refreshed(skills)
      expect(state.packs).toBe(1)
      state.login = "revoked"
      const refused = yield* refreshed(skills)
      expect(messagesOf(refused)).toContain("refused the credentials")
      expect((yield* Effect.flip(skills.get("a")))._tag).toBe("SkillAccessDenied")
      expect(everythingIn(repo.home)).toContain("ls-remote")
      expect(JSON.stringify([allowed, refused]) + everythingIn(repo.base)).not.toContain("T0K")
    })
)

it.scopedLive("does not take a token along a redirect", () =>
  Effect.gen(function* () {
    const repo = repository(tree)
    const [first, second] = [yield* gitServer(repo.folder), yield* gitServer(repo.folder)]
    first.state.redirect = second.origin
    second.state.login = "me:T0KEN"
    expect((yield* repo.snapshot({ git: first.url("me:T0KEN") })).complete).toBe(false)
    expect(second.state.logins).toEqual([])
  })
)

it.scopedLive("uses the user's credential helper, and never an askpass program", () =>
  Effect.gen(function* () {
    const repo = repository(tree)
    const { state, url } = yield* gitServer(repo.folder)
    state.login = "me:mine"
    const askpass = script(repo.home, "askpass", `touch ${repo.home}/asked`)
    for (const name of ["GIT_ASKPASS", "SSH_ASKPASS"]) vi.stubEnv(name, askpass)
    writeTree(repo.home, { ".gitconfig": `[core]\naskPass = ${askpass}\n[credential]\nhelper = store\n` })
    expect(messagesOf(yield* repo.snapshot({ git: url() }))).toContain("refused the credentials")
    expect(fs.existsSync(join(repo.home, "asked"))).toBe(false)
    writeTree(repo.home, { ".git-credentials": `${url("me:mine").replace("/team/skills.git", "")}\n` })
    for (const git of [url(), url("me")]) expect((yield* repo.snapshot({ git })).complete).toBe(true)
  })
)

it.scopedLive("uses the user's ssh command, and tells a refused key from an unknown host", () =>
  Effect.gen(function* () {
    const repo = repository(tree)
    const over = (text: string) => {
      writeTree(repo.home, { ".gitconfig": `[core]\nsshCommand = ${script(repo.home, "ssh", text)}\n` })
      return repo.snapshot({ git: `git@host.invalid:${repo.folder}` })
    }
    expect(messagesOf(yield* over("echo 'Permission denied (publickey).' >&2; exit 255"))).toContain(
      "refused the credentials"
    )
    expect(messagesOf(yield* over("echo 'Host key verification failed.' >&2; exit 255"))).toContain(
      "does not trust the host"
    )
    expect(commitsOf(yield* over('for last; do :; done; exec sh -c "$last"'))).toEqual([repo.first])
  })
)

it.scopedLive("says that git is missing", () =>
  Effect.gen(function* () {
    const repo = repository(tree)
    vi.stubEnv("PATH", repo.home)
    expect(messagesOf(yield* repo.snapshot())).toContain("git is not installed")
  })
)

it.scopedLive("ends a stalled git with all that it started, even what ignores SIGTERM", () =>
  Effect.gen(function* () {
    const repo = repository(tree)
    const beat = join(repo.home, "beat")
    execFileSync("mkfifo", [beat])
    vi.stubEnv("GIT_SSH_COMMAND", script(repo.home, "ssh", `trap '' TERM; exec sleep 100 3> ${beat}`))
    // The pipe ends when the last process that holds it does.
    const ended = fs.promises.readFile(beat)
    const snapshot = yield* repo.snapshot({ git: "git@host.invalid:x", timeout: "1 second" })
    expect(messagesOf(snapshot)).toContain("git stalled on git@host.invalid:x, and was stopped after 1s")
    yield* Effect.promise(() => ended)
  })
)

it.scopedLive("leaves the cache usable when a process is killed in the middle of a fetch", () =>
  Effect.gen(function* () {
    const repo = repository(tree)
    const { state, url } = yield* gitServer(repo.folder)
    const git = url()
    yield* repo.snapshot({ git })
    const second = repo.commit({ "a/big": randomBytes(300_000) })
    state.stalls = true
    const child = spawn(
      process.execPath,
      [bundled("test/sources/git/listProcess.ts"), JSON.stringify(repo.options({ git }))],
      { stdio: "inherit" }
    )
    onTestFinished(() => void child.kill("SIGKILL"))
    yield* eventually(() => state.stalled.length > 0)
    child.kill("SIGKILL")
    yield* Effect.promise(() => once(child, "exit"))
    for (const response of state.stalled) response.destroy()
    expect(repo.stored().join()).toContain("work.")

    expect(commitsOf(yield* repo.snapshot({ git, timeout: 500 }))).toEqual([repo.first])
    state.stalls = false
    expect(commitsOf(yield* repo.snapshot({ git }))).toEqual([second])
    expect(repo.stored().sort()).toEqual([second, "last"])
  })
)

it.scopedLive("does not bring back in an outage what has been denied", () =>
  Effect.gen(function* () {
    const repo = repository(tree)
    const ssh = (text: string) => vi.stubEnv("GIT_SSH_COMMAND", script(repo.home, "ssh", text))
    const admit = () => ssh('for last; do :; done; exec sh -c "$last"')
    admit()
    const skills = yield* repo.open({ git: `git@host.invalid:${repo.folder}` })
    yield* skills.get("a")
    for (const said of ["Permission denied (publickey).", "Connection refused"]) {
      ssh(`echo '${said}' >&2; exit 255`)
      yield* skills.refresh
      expect((yield* Effect.flip(skills.get("a")))._tag).toBe("SkillAccessDenied")
    }
    admit()
    expect((yield* refreshed(skills)).complete).toBe(true)
  })
)

it.scopedLive.each(["git+ssh", "ssh+git"])("fetches from a %s address", (scheme) =>
  Effect.gen(function* () {
    const repo = repository({ "a/SKILL.md": skillMd("a") })
    // In place of ssh, this runs the command that was meant for the server.
    vi.stubEnv("GIT_SSH_COMMAND", 'f() { eval "$2"; }; f')
    vi.stubEnv("GIT_SSH_VARIANT", "simple")
    expect((yield* repo.snapshot({ git: `${scheme}://git@127.0.0.1${repo.folder}` })).skills).toHaveLength(1)
    expect(parseAddress(`${scheme}://git:secret@127.0.0.1/a`)._tag).toBe("Left")
  })
)
