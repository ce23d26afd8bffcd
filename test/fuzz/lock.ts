// npx tsx test/fuzz/lock.ts --seconds 60 --seed 1

import { deepStrictEqual, ok, strictEqual } from "node:assert"
import { readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import * as Either from "effect/Either"
import { identityOf, originOf } from "../../src/authoring/team/Origin.js"
import { formatLock, parseLock } from "../../src/sources/filesystem/lock/Lock.js"
import { fuzz } from "./driver.js"

// Only parsed: nothing is fetched or written.
const check = (input: Uint8Array) => {
  const parsed = parseLock(input)
  if (Either.isLeft(parsed))
    return ok(parsed.left.length > 0 && parsed.left.length < 500, "the reason is no short text")
  const lock = parsed.right
  strictEqual(lock.entries.size, Object.keys(lock.json.skills).length, "an entry vanished")
  for (const { name, out, written } of lock.entries.values()) {
    const folder = join("/project", out, name)
    strictEqual(dirname(folder), `/project/${out}`)
    ok(!/\/\.git\//i.test(`${folder}/`), "it would write into a repository's data")
    for (const path of Object.keys(written.effectSkills?.files ?? {}))
      strictEqual(join(folder, path), `${folder}/${path}`)
    ok(join("/source", written.skillPath ?? "", "x").startsWith("/source/"))
    Either.map(originOf(written, "/project"), identityOf)
  }
  const again = Either.getOrThrow(parseLock(Buffer.from(formatLock(lock, lock.entries.values()))))
  deepStrictEqual(again.json, JSON.parse(JSON.stringify(lock.json)), "writing it back lost something")
}

const files = { "SKILL.md": { digest: `sha256:${"0".repeat(64)}` }, "a/b.sh": { digest: `sha256:${"1".repeat(64)}` } }
const effectSkills = { commit: "a".repeat(40), tag: true, out: "vendor/skills", files }

await fuzz({
  samples: [
    readFileSync("test/stored/lock-1/ours.json"),
    readFileSync("test/stored/lock-1/theirs.json"),
    JSON.stringify({
      version: 1,
      skills: {
        "Sea Charts": { source: "a/b", sourceType: "github", ref: "v1", skillPath: "a/SKILL.md", effectSkills }
      }
    })
  ],
  tokens: [
    ...'"\\,[]{}: ./-',
    "../",
    "/..",
    ".git/",
    '"__proto__":{},',
    '"source":"x",',
    "null",
    "\\u002e",
    "\\\\",
    "C:",
    "\n<<<<<<< ",
    "\uFEFF",
    "\r\n"
  ],
  check,
  maxBytes: 400_000,
  maxMillis: 1000
})
