import { execFileSync } from "node:child_process"
import * as fs from "node:fs"
import { join } from "node:path"
import { Effect, Schedule } from "effect"
import { onTestFinished, vi } from "vitest"
import type { Skills } from "../../../src/index.js"
import * as GitProvider from "../../../src/sources/git/GitProvider.js"
import { type Tree, tempTree, writeTree } from "../../support/files.js"
import { serviceOf } from "../../support/service.js"

const OWN = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_AUTHOR_NAME: "Test",
  GIT_AUTHOR_EMAIL: "test@example.com",
  GIT_COMMITTER_NAME: "Test",
  GIT_COMMITTER_EMAIL: "test@example.com"
}

/** A real repository with one commit, and an empty home and cache for the provider. */
export const repository = (tree?: Tree, ...initFlags: Array<string>) => {
  const base = tempTree({ home: { folder: true }, skills: { folder: true } })
  const [home, folder, cache] = [join(base, "home"), join(base, "skills"), join(base, "cache")]
  for (const name of Object.keys(process.env)) if (/^GIT_|^XDG_|_proxy$/i.test(name)) vi.stubEnv(name, undefined)
  vi.stubEnv("HOME", home)
  vi.stubEnv("GIT_CONFIG_NOSYSTEM", "1")
  onTestFinished(() => void vi.unstubAllEnvs())

  const feed = (input: string, ...args: Array<string>) =>
    execFileSync("git", args, { cwd: folder, env: OWN, input, encoding: "utf8", stdio: "pipe" }).trim()
  const git = (...args: Array<string>) => feed("", ...args)
  const commit = (files: Tree = {}, ...flags: Array<string>) => {
    writeTree(folder, files)
    git("add", "--all")
    git("commit", "--allow-empty", "-m", "Change", ...flags)
    return git("rev-parse", "HEAD")
  }
  git("init", "--initial-branch=main", "--template=", ...initFlags)
  const first = tree ? commit(tree) : ""

  const options = (more = {}) => ({ git: folder, cache: { folder: cache }, poll: false, ...more })
  const layer = (more = {}) => GitProvider.layerNode(options(more))
  const stores = () => fs.readdirSync(join(cache, "git/v1")).map((key) => join(cache, "git/v1", key))
  return {
    ...{ base, home, folder, cache, first, git, feed, commit, options, layer, stores },
    open: (more = {}) => serviceOf(layer(more)),
    snapshot: (more = {}) => Effect.scoped(Effect.flatMap(serviceOf(layer(more)), (skills) => skills.snapshot())),
    stored: () => stores().flatMap((store) => fs.readdirSync(store)),
    goOffline: () => fs.renameSync(folder, `${folder}.away`),
    goOnline: () => fs.renameSync(`${folder}.away`, folder)
  }
}

export const until = <A, E>(read: Effect.Effect<A, E>, holds: (value: A) => boolean) =>
  Effect.andThen(Effect.repeat(read, { until: holds, schedule: Schedule.spaced("10 millis") }), read)

export const refreshed = (skills: Skills) => Effect.zipRight(skills.refresh, skills.snapshot())

export const commitsOf = ({ skills }) => [...new Set(skills.map(({ source }) => source.split("#")[1]))]

export const messagesOf = ({ diagnostics }) => diagnostics.map(({ message }) => message).join("\n")

export const textOf = (bytes: Uint8Array) => Buffer.from(bytes).toString()
