// npx tsx test/fuzz/remoteIndex.ts --seconds 60 --seed 1

import { deepStrictEqual, ok, strictEqual } from "node:assert"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { problemWithFields } from "../../src/provider/validate.js"
import { toAsciiCompatible } from "../../src/skill/file/decodeText.js"
import { settingsOf } from "../../src/sources/http/options.js"
import { decodeIndex } from "../../src/sources/http/remoteIndex.js"
import { splitIndex } from "../../src/sources/http/splitIndex.js"
import { SCHEMA_0_2 } from "../../src/sources/http/wellKnown.js"
import { fuzz } from "./driver.js"

// Only parsed: nothing is fetched.
const url = new URL("https://skills.example/team/index.json")
const settings = Effect.runSync(settingsOf({ url: url.href }))
const digest = `sha256:${"0".repeat(64)}`

const wholeOf = (input: Uint8Array) =>
  Either.try(() => JSON.parse(new TextDecoder("utf-8", { ignoreBOM: true }).decode(toAsciiCompatible(input))))

const check = async (input: Uint8Array) => {
  const whole = wholeOf(input)
  const pieces = await Effect.runPromise(
    splitIndex(toAsciiCompatible(input)).pipe(
      Effect.flatMap(({ outline, batches }) =>
        Either.all([Either.right(outline), Either.all(batches.map((read) => read()))])
      ),
      Effect.either
    )
  )
  strictEqual(Either.isRight(pieces), Either.isRight(whole), "the pieces and JSON.parse disagree on whether it is JSON")

  const decoded = await Effect.runPromise(Effect.either(decodeIndex(input, { url, settings })))
  if (Either.isLeft(decoded)) return strictEqual(decoded.left._tag, "InvalidSkill")
  ok(Either.isRight(whole), "what is not JSON was accepted")
  const { entries, diagnostics } = decoded.right
  if (diagnostics.length < 1000)
    strictEqual(entries.size + diagnostics.length, whole.right.skills.length, "an entry vanished")
  for (const entry of entries.values()) {
    strictEqual(new URL(entry.url).origin, url.origin)
    if (entry.candidate) strictEqual(problemWithFields(entry.candidate, "locator"), undefined)
    if (entry.kind === "loose") strictEqual(entry.url, `https://skills.example/team/${encodeURIComponent(entry.name)}/`)
    deepStrictEqual(
      entry.files?.filter((path) => path.split(/[\\/]/).some((each) => ["", ".", ".."].includes(each))) ?? [],
      []
    )
  }
}

await fuzz({
  samples: [
    JSON.stringify({
      $schema: SCHEMA_0_2,
      skills: [
        { name: "a", type: "archive", description: "A.", url: "a.tar.gz", digest, category: "raw", tags: ["x"] },
        { name: "b", type: "skill-md", description: "B.", url: "/b/SKILL.md?v=1", digest, modelInvocable: false }
      ]
    }),
    '{"skills":[{"name":"a","description":"A.","files":["SKILL.md","data/ports.csv"]}]}',
    '{"skills": ["a", "b", "marée"], "more": {"skills": [1]}}'
  ],
  tokens: [
    ...'"\\,[]{}: ',
    '"skills":[],',
    '"skills":["c"],',
    '"\\u0073kills"',
    "null",
    '"a",',
    "../",
    "//other.example/",
    "https:",
    "%2e",
    "\\ud800",
    "\uFEFF"
  ],
  check,
  maxBytes: 400_000,
  maxMillis: 2000
})
