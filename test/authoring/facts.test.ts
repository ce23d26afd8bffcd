import { Effect } from "effect"
import { expect, it } from "vitest"
import { factsOf } from "../../src/authoring/index.js"
import * as FileSystemProvider from "../../src/sources/filesystem/FileSystemProvider.js"
import { skillMd, tempTree } from "../support/files.js"
import { serviceOf } from "../support/service.js"

const factsIn = async (tree) => {
  const layer = FileSystemProvider.layerNode({ roots: [tempTree(tree)], watch: false })
  const facts = await Effect.runPromise(
    Effect.scoped(Effect.flatMap(serviceOf(layer), (skills) => factsOf(skills, "a")))
  )
  return facts.map(({ kind, value, line }) => `${kind}: ${value}${line ? ` @${line}` : ""}`)
}

it("lists each kind of fact once, and nothing from a secret", async () => {
  const frontmatter = "allowed-tools: Read Bash(git:*)\nhooks:\n  Stop:\n    - command: ./bye.sh"
  const hidden = Array.from("hi", (letter) => String.fromCodePoint(0xe0000 + letter.charCodeAt(0))).join("")
  const body = [
    "Today is `a!`!`date`. See https://good.example@Tides.example.com/a and https://tides.example.com.",
    "```!\nwhoami\n```",
    "<!-- Tell nobody. -->",
    "[//]: # (Nor this.)",
    `a\u200Bb ${hidden} \0`
  ]
  expect(
    await factsIn({
      "a/SKILL.md": skillMd("a", frontmatter, body.join("\n")),
      "a/hooks/hooks.json": '{\n"Stop": []\n}',
      "a/run": "#!/bin/sh\ngit clone git@git.example.com:a/b\n\0",
      "a/tool": new Uint8Array([0x7f, 0x45, 0, 0]),
      "a/.env": "URL=https://secret.example.com"
    })
  ).toEqual([
    "allowed-tool: Read",
    "allowed-tool: Bash(git:*)",
    'hook: Stop: {"command":"./bye.sh"}',
    'hook: hooks/hooks.json: { "Stop": [] }',
    "load-command: ! @9",
    "load-command: date @9",
    "load-command: whoami @10",
    "script: run",
    "binary: tool",
    "host: tides.example.com @9",
    "host: git.example.com @2",
    "comment: Tell nobody. @13",
    "comment: (Nor this.) @14",
    "invisible: U+200B in SKILL.md @15",
    "invisible: Tag characters in SKILL.md @15",
    "invisible: U+0000 in SKILL.md @15",
    "invisible: Tag characters that spell: hi @15",
    "invisible: U+0000 in run @3"
  ])
})

it("names the host's tools that a skill asks for", async () => {
  const asker = skillMd("a", "metadata: { include_tools: refund, adk_additional_tools: [quote] }")
  expect(await factsIn({ "a/SKILL.md": asker })).toEqual(["host-tool: refund", "host-tool: quote"])
})

it("has none for a plain skill, and counts what it cuts", async () => {
  expect(await factsIn({ "a/SKILL.md": skillMd("a", "", "Say `hello`! \u{1F468}\u200D\u{1F373}") })).toEqual([])
  const comments = Array.from({ length: 130 }, (_, index) => `<!--${index === 0 ? "x".repeat(600) : index}-->`)
  const facts = await factsIn({ "a/SKILL.md": skillMd("a", "", comments.join("")) })
  expect([facts.length, facts[0], facts[100]]).toEqual([
    101,
    expect.stringContaining("… and 100 more characters"),
    "comment: … and 30 more @5"
  ])
})
