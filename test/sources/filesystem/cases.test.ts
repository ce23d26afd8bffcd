import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { skillMd, type Tree, tempTree } from "../../support/files.js"
import { codesOf, namesOf, serviceOf } from "../../support/service.js"
import { layers } from "./layers.js"

const kiln = skillMd("kiln")
const inFolder = (content: Tree[string]): Tree => ({ "kiln/SKILL.md": content })
const longHead = skillMd("kiln", `notes: ${"é".repeat(9000)}`)

const cases: Array<[layout: string, tree: Tree, names: Array<string>, codes: Array<string>]> = [
  ["a file name in lower case", { "kiln/skill.md": kiln }, ["kiln"], []],
  ["a flat file beside prose", { "kiln.md": kiln, "NOTES.md": "# Notes\n" }, ["kiln"], []],
  ["category folders", { "craft/clay/kiln/SKILL.md": kiln }, ["kiln"], []],
  ["a skill inside a skill", { ...inFolder(kiln), "kiln/assets/x/SKILL.md": skillMd("x") }, ["kiln"], []],
  ["a dependency folder", { "node_modules/kiln/SKILL.md": kiln }, [], []],
  ["a linked folder", { "../shelf/kiln/SKILL.md": kiln, kiln: { link: "../shelf/kiln" } }, ["kiln"], []],
  ["a linked file", { "../k.md": kiln, ...inFolder({ link: "../../k.md" }) }, ["kiln"], []],
  ["two paths to one skill", { ...inFolder(kiln), "also/kiln": { link: "../kiln" } }, ["kiln"], []],
  ["links that loop", { ...inFolder(kiln), a: { link: "." }, b: { link: "." } }, ["kiln"], []],
  ["one name twice", { "a/kiln/SKILL.md": kiln, "b/kiln/SKILL.md": kiln }, ["kiln"], []],
  ["titles for name and folder", { "Wood Kiln/SKILL.md": skillMd("Wood Kiln") }, ["wood-kiln"], ["name-invalid"]],
  ["names in digits and Japanese", { "42/SKILL.md": skillMd("42"), "窯/SKILL.md": skillMd("窯") }, ["42", "窯"], []],
  ["long frontmatter in UTF-16", inFolder(Buffer.from(`\ufeff${longHead}`, "utf16le")), ["kiln"], []],
  ["a fence that ends the file", inFolder("---\nname: kiln\ndescription: x\n---"), ["kiln"], []],
  ["a link to nothing", { kiln: { link: "../nothing" } }, [], ["link-broken"]],
  ["a file that links to itself", inFolder({ link: "SKILL.md" }), [], ["unreadable"]],
  ["a folder for a file", inFolder({ folder: true }), [], ["unreadable"]],
  ["a pipe for a file", inFolder({ fifo: true }), [], ["unreadable"]],
  ["a file over the limit", inFolder(kiln + "x".repeat(2 ** 20)), [], ["file-too-large"]],
  ["a skill too far down", { [`${"a/".repeat(10)}kiln/SKILL.md`]: kiln }, [], ["too-deep"]]
]

describe.each(layers)("%s", (_, layer) => {
  const open = (tree: Tree) => {
    const top = tempTree(Object.fromEntries(Object.entries(tree).map(([path, file]) => [join("root", path), file])))
    return serviceOf(layer({ roots: [join(top, "root")], watch: false }))
  }

  it.scoped.each(cases)("lists or explains %s", ([, tree, names, codes]) =>
    Effect.gen(function* () {
      const snapshot = yield* (yield* open(tree)).snapshot()
      expect([namesOf(snapshot.skills), codesOf(snapshot)]).toEqual([names, codes])
    })
  )

  it.scoped("closes a skill to the model by its sidecar", () =>
    Effect.gen(function* () {
      const sidecar = "policy:\r\n  allow_implicit_invocation: no\r\n"
      const skills = yield* open({ ...inFolder(kiln), "kiln/agents/openai.yaml": sidecar })
      expect(yield* skills.list()).toMatchObject([{ modelInvocable: false, userInvocable: true }])
    })
  )
})
