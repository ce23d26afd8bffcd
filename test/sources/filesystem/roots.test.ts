import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { ConfigProvider, Effect } from "effect"
import { skillMd, tempTree } from "../../support/files.js"
import { codesOf, namesOf, serviceOf } from "../../support/service.js"
import { layers } from "./layers.js"

const withEnvironment = (values: Record<string, string> = {}) =>
  Effect.withConfigProvider(ConfigProvider.fromJson(values))

describe.each(layers)("the roots of %s", (_, layer) => {
  const workspace = () =>
    tempTree({
      ".agents/skills/above/SKILL.md": skillMd("above"),
      "repo/.git": "gitdir: elsewhere",
      "repo/.claude/skills/both/SKILL.md": skillMd("both", "", "repository"),
      "repo/app/.cursor/skills/both/SKILL.md": skillMd("both", "", "app"),
      "home/.agents/skills/both/SKILL.md": skillMd("both", "", "home"),
      "codex/skills/codex/SKILL.md": skillMd("codex"),
      "extra/extra/SKILL.md": skillMd("extra")
    })

  it.scoped("run from cwd up to the repository, and then to home", () =>
    Effect.gen(function* () {
      const top = workspace()
      const provider = layer({ home: join(top, "home"), extraRoots: [join(top, "extra")] })
      const skills = yield* serviceOf(provider).pipe(withEnvironment({ CODEX_HOME: join(top, "codex") }))
      const bodyAt = (cwd: string) => Effect.map(skills.get("both", { cwd: join(top, cwd) }), ({ body }) => body)
      expect(yield* Effect.forEach(["repo/app", "repo", "extra"], bodyAt)).toEqual(["app", "repository", "home"])
      expect((yield* skills.list({ cwd: join(top, "repo") })).map(({ name, source }) => `${name} ${source}`)).toEqual([
        "both project",
        "codex user",
        "extra explicit"
      ])
    })
  )

  it.scoped("hold each client's folder, and the plugins", () =>
    Effect.gen(function* () {
      const clients = [".agents", ".claude", ".codex", ".gemini", ".cursor"]
      const folders = [
        ...[...clients, ".github", ".opencode"].map((client) => `repo/${client}/skills`),
        "repo/.opencode/skill",
        "plugin/skills",
        ...[...clients, ".copilot", ".config/opencode", ".openclaw", ".config/agents", ".pi/agent"].map(
          (client) => `home/${client}/skills`
        )
      ]
      const top = tempTree(Object.fromEntries(folders.map((folder, at) => [`${folder}/s${at}.md`, skillMd(`s${at}`)])))
      const provider = layer({ home: join(top, "home"), plugins: [join(top, "plugin")] })
      const skills = yield* serviceOf(provider).pipe(withEnvironment())
      expect(yield* skills.list({ cwd: join(top, "repo") })).toHaveLength(folders.length)
    })
  )

  it.scoped("follow CLAUDE_CONFIG_DIR in place of ~/.claude, and XDG_CONFIG_HOME", () =>
    Effect.gen(function* () {
      const top = tempTree({
        "home/.claude/skills/private/SKILL.md": skillMd("private"),
        "work/skills/work/SKILL.md": skillMd("work"),
        "config/agents/skills/shared/SKILL.md": skillMd("shared")
      })
      const environment = { CLAUDE_CONFIG_DIR: join(top, "work"), XDG_CONFIG_HOME: join(top, "config") }
      const skills = yield* serviceOf(layer({ home: join(top, "home") })).pipe(withEnvironment(environment))
      expect(namesOf(yield* skills.list({ cwd: top }))).toEqual(["shared", "work"])
    })
  )

  it.scoped("leave out a project that is not trusted, and say so", () =>
    Effect.gen(function* () {
      const top = workspace()
      const skills = yield* serviceOf(layer({ home: join(top, "home"), trustProject: false })).pipe(withEnvironment())
      const snapshot = yield* skills.snapshot({ cwd: join(top, "repo") })
      expect([snapshot.skills.map(({ source }) => source), codesOf(snapshot)]).toEqual([["user"], ["root-untrusted"]])
    })
  )

  it.scoped("are replaced by explicit ones, of which a missing one is reported", () =>
    Effect.gen(function* () {
      const top = workspace()
      const skills = yield* serviceOf(layer({ roots: [join(top, "extra"), join(top, "typo")] }))
      const snapshot = yield* skills.snapshot({ cwd: join(top, "repo") })
      expect([namesOf(snapshot.skills), codesOf(snapshot)]).toEqual([["extra"], ["root-missing"]])
    })
  )
})
