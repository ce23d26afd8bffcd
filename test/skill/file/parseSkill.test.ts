import { Effect } from "effect"
import { expect, it } from "vitest"
import { parseSkill } from "../../../src/adapters/promise/index.js"
import * as Root from "../../../src/index.js"
import { skillMd } from "../../support/files.js"
import { codesOf } from "../../support/service.js"

it("reads text, bytes and a buffer alike, with repairs at their lines", async () => {
  const text = "\uFEFF---\r\nname: tides\r\ndescription: Use when: at sea\r\nuser-invocable: no\r\n---\r\n\r\nGo.\r\n"
  const parsed = Effect.runSync(Root.parseSkill(text, { folder: "tides" }))
  expect(parsed).toMatchObject({
    skill: { name: "tides", description: "Use when: at sea", userInvocable: false, body: "Go." },
    diagnostics: [{ severity: "warning", code: "yaml-repaired", path: "tides/SKILL.md", line: 3 }]
  })
  for (const content of [text, Buffer.from(text), Buffer.from(text, "utf16le"), new TextEncoder().encode(text).buffer])
    expect(await parseSkill(content, { folder: "tides" })).toEqual(parsed)
})

it.each([
  ["Tide Tables", "tides", "tides", ["name-invalid"]],
  ["Tide Tables", "sea/tides/", "tides", ["name-invalid"]],
  ["Tide Tables", undefined, "tide-tables", ["name-invalid"]],
  ["tides", "other", "tides", ["name-mismatch"]],
  ["tides", undefined, "tides", []],
  ["___", undefined, undefined, ["name-unusable"]]
])("names %s in the folder %s", async (declared, folder, name, codes) => {
  const parsed = await parseSkill(skillMd(declared), { folder })
  expect([parsed.skill?.name, codesOf(parsed)]).toEqual([name, codes])
})

it("gives no skill and the reason for a file that does not load", async () => {
  expect(await parseSkill("", { path: "upload" })).toStrictEqual({
    diagnostics: [expect.objectContaining({ severity: "error", code: "frontmatter-missing", path: "upload" })]
  })
  expect(codesOf(await parseSkill(skillMd("tides"), { limits: { skillFileBytes: 9 } }))).toEqual(["file-too-large"])
})

it("rejects only a caller's mistake", async () => {
  await expect(parseSkill(undefined)).rejects.toThrow("the text or the bytes")
  await expect(parseSkill("", { foldr: "tides" })).rejects.toThrow('Did you mean "folder"?')
})
