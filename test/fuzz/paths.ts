// npx tsx test/fuzz/paths.ts --seconds 60 --seed 1

import { ok, strictEqual } from "node:assert"
import { posix, win32 } from "node:path"
import { gzipSync } from "node:zlib"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { unpack } from "../../src/archive/unpack.js"
import { defaultLimits } from "../../src/skill/Limits.js"
import { normalizeResourcePath } from "../../src/skill/paths.js"
import { type Item, own, tarOf, zipOf } from "../archive/archives.js"
import { fuzz } from "./driver.js"

const staysInside = (path: string) => {
  ok(posix.resolve("/skill", path).startsWith("/skill/"), `${path} leaves the skill`)
  ok(win32.join("S:\\skill", path).startsWith("S:\\skill\\"), `${path} leaves the skill on Windows`)
  ok(!win32.isAbsolute(path), `${path} is absolute on Windows`)
  strictEqual(Either.getOrUndefined(normalizeResourcePath(path)), path, `${path} is not in its one spelling`)
}

/** Each line is a path: for a resource, and for an archive's entry. `a>b` is a link from `a` to `b`. */
const check = async (input: Uint8Array) => {
  const lines = Buffer.from(input).toString().split("\n").slice(0, 50)
  for (const line of lines) Either.map(normalizeResourcePath(line), staysInside)
  const items = lines
    .map((line) => line.split(">"))
    .map(([name, link]): Item => [name, link === undefined ? "x" : { link }])
  for (const packed of [gzipSync(await tarOf([own, ...items])), await zipOf([own, ...items]).catch(() => input)]) {
    const files = await Effect.runPromise(Effect.orElseSucceed(unpack(packed, defaultLimits), () => new Map()))
    for (const path of files.keys()) {
      staysInside(path)
      ok(!files.has(posix.dirname(path)), `${path} is below a file`)
    }
  }
}

await fuzz({
  samples: ["references/my notes.md\n./scripts\\run.sh", "d/a\nd/b>../d/a\ne>d\nf>e/b", "a/./b//c\nmarée/100%.md"],
  tokens: ["/", "\\", "..", "../", "./", ".", "C:", "\0", "\n", ">", "%2e", " ", "skill.md", "__MACOSX/", "\uFEFF"],
  check,
  maxBytes: 20_000,
  maxMillis: 2000
})
