// npx tsx test/fuzz/sourceAddress.ts --seconds 60 --seed 1

import { ok, strictEqual } from "node:assert"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { identityOf, keysOf, meaningOf, originOf } from "../../src/authoring/team/Origin.js"
import { settingsOf } from "../../src/sources/git/options.js"
import { webUrl } from "../../src/system/urls.js"
import { fuzz } from "./driver.js"

// Only parsed: nothing is fetched.
const check = async (input: Uint8Array) => {
  const text = Buffer.from(input).toString()
  // Git is asked whether such a prefix is a host's name.
  if (/^git(?:hub|lab):/i.test(text.trim())) return
  for (let origin of (await Effect.runPromise(meaningOf(text))).origins) {
    if (origin.kind === "git") {
      const { git, ref, path } = origin
      const settings = await Effect.runPromise(
        Effect.either(settingsOf({ git, ref, path, cache: { folder: "/cache" } }))
      )
      if (Either.isLeft(settings)) continue
      ok(!settings.right.path.split("/").includes(".."), "its folder leaves the repository")
      origin = { kind: "git", git: settings.right.address.url, ref: settings.right.ref }
    }
    const written = keysOf(origin, "/project")
    const url = webUrl(written.sourceUrl ?? "")
    strictEqual(url ? url.username + url.password + url.search : "", "", "the lock would hold credentials")
    const back = Either.getOrThrow(originOf(written, "/project"))
    strictEqual(back.kind, origin.kind)
    strictEqual(identityOf(back), identityOf(origin), "the lock would name another source")
  }
}

await fuzz({
  samples: [
    "owner/repo/sub/path@skill#v1",
    "github.com/owner/repo",
    "https://ci:token@git.example.com/team/skills.git#stable",
    "https://github.com/owner/repo/tree/main/skills/tides",
    "https://git.example.com/group/repo/-/blob/v1/tides/SKILL.md",
    "https://user:password@skills.example.com/team?signature=1",
    "git@git.example.com:team/skills.git",
    "ssh://git@git.example.com:2222/team/skills",
    "file:///srv/skills.git",
    "./test/stored"
  ],
  tokens: [..."/:@#?.%\\ -", "://", "../", ".git", "/tree/", "/-/", "%2e", "%40", "ext::", "\n", "\0", "[::1]", "~"],
  check,
  maxBytes: 100_000,
  maxMillis: 500
})
