// The same files, once in a folder and once in a store, must give the same answers.
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect, Either } from "effect"
import { filesProvider, type Limits, type Skills } from "../../src/index.js"
import { behind } from "../../src/service/Snapshot.js"
import * as FileSystemProvider from "../../src/sources/filesystem/FileSystemProvider.js"
import { clutter, skillMd, tempTree, writeTree } from "../support/files.js"
import { randomOf, seeds } from "../support/random.js"
import { serviceOf } from "../support/service.js"
import { bucketOf, type Files } from "./bucket.js"

interface Settings {
  readonly nested?: boolean
  readonly limits?: Partial<Limits>
}

const outcomeOf = <A>(effect: Effect.Effect<A, { _tag: string }>) =>
  Effect.map(Effect.either(effect), (result) => Either.merge(Either.mapLeft(result, ({ _tag }) => _tag)))

/** All that a service says of these files, but for where they are kept. */
const answersOf = Effect.fnUntraced(function* (skills: Skills, root: string, files: Files) {
  const snapshot = yield* skills.snapshot()
  const paths = new Set(
    Object.keys(files).flatMap((key) => key.split("/").map((_, at, all) => all.slice(at).join("/")))
  )
  const reads = []
  for (const { name } of snapshot.skills) {
    for (const invoker of [undefined, "model"] as const) {
      reads.push(
        yield* outcomeOf(skills.get(name, { invoker })),
        yield* outcomeOf(skills.listResources(name, { invoker }))
      )
      // A folder tells a missing file from a refused one only where it has the file.
      for (const path of paths) {
        const read = yield* outcomeOf(skills.readResource(name, path, { invoker }))
        if (typeof read !== "string") reads.push([path, Buffer.from(read).toString("latin1")])
        else if (read === "LimitExceeded") reads.push([path, read])
      }
    }
  }
  const { skills: listed, shadowed, diagnostics, complete } = snapshot
  const fixtures = listed.filter((skill) => behind(snapshot).isFixture(skill)).map(({ name }) => name)
  const json = JSON.stringify({ listed, shadowed, diagnostics, complete, fixtures, reads }, (key, value) =>
    ["source", "resourceBase", "executable"].includes(key) || (key === "path" && value === root) ? undefined : value
  )
  return JSON.parse(json.replaceAll(`${root}/`, ""))
})

const compare = Effect.fnUntraced(function* (files: Files, settings: Settings = {}) {
  const root = writeTree(join(tempTree({ store: { folder: true } }), "store"), files)
  const folder = FileSystemProvider.layerNode({ ...settings, name: "store", roots: [root], watch: false })
  const store = filesProvider({ ...settings, name: "store", ...bucketOf(files).store })
  const answers = yield* answersOf(yield* serviceOf(store), root, files)
  expect(answers).toEqual(yield* answersOf(yield* serviceOf(folder), root, files))
  return answers
})

const kiln = skillMd("kiln")
const inFolder = (content: Files[string], others: Files = {}): Files => ({
  "kiln/SKILL.md": content,
  ...Object.fromEntries(Object.entries(others).map(([path, file]) => [`kiln/${path}`, file]))
})
const each = (paths: ReadonlyArray<string>, content = (path: string) => path): Files =>
  Object.fromEntries(paths.map((path) => [path, content(path)]))
const copies = (...folders: Array<string>) =>
  each(
    folders.map((folder) => (folder.endsWith(".md") ? folder : `${folder}/SKILL.md`)),
    (path) => skillMd("kiln", "", path)
  )
const marketplace = (...names: Array<string>) =>
  JSON.stringify({ plugins: names.map((name) => ({ name, source: `./${name}` })) })
const CLOSED = "policy:\r\n  allow_implicit_invocation: no\r\n"
const nest = inFolder(kiln, { "x/SKILL.md": skillMd("x"), "x/a.md": "A", "y/SKILL.md": "Broken." })

const cases: Array<[layout: string, files: Files, names: string, codes: string, settings?: Settings]> = [
  ["a file name in lower case", { "kiln/skill.md": kiln, "kiln/A.md": "A", "a.md": "" }, "kiln", ""],
  ["two spellings of the file", inFolder(kiln, { "skill.md": skillMd("other") }), "kiln", ""],
  ["a flat file beside prose", { "kiln.md": kiln, "NOTES.md": "# Notes\n" }, "kiln", ""],
  ["a skill at the top", { "SKILL.md": skillMd("store"), "a.md": kiln, "b/kiln/SKILL.md": kiln }, "kiln store", ""],
  ["a skill inside a skill", nest, "kiln", ""],
  ["the same with nesting", nest, "kiln x", "frontmatter-missing", { nested: true }],
  ["folders that are not searched", copies("node_modules/kiln", ".git/kiln", ".trash/a", "Trash/a", "..data"), "", ""],
  ["a Python environment", { ...copies("py/lib/kiln"), "py/pyvenv.cfg": "" }, "", ""],
  ["secrets and clutter", inFolder(kiln, each([".env", ".env.example", ".git/config", ...clutter])), "kiln", ""],
  ["titles for name and folder", { "Wood Kiln/SKILL.md": skillMd("Wood Kiln") }, "wood-kiln", "name-invalid"],
  ["names in digits and Japanese", { "42/SKILL.md": skillMd("42"), "窯/SKILL.md": skillMd("窯") }, "42 窯", ""],
  ["UTF-16", inFolder(Buffer.from(`\ufeff${skillMd("kiln", `notes: ${"é".repeat(9000)}`)}`, "utf16le")), "kiln", ""],
  ["broken YAML", inFolder("---\nname: kiln\ndescription: Use when: cold\n---"), "kiln", "yaml-repaired"],
  ["a raw skill", inFolder(skillMd("kiln", "metadata:\n  category: raw")), "kiln", "withheld"],
  ["a closing sidecar", inFolder(kiln, { "agents/openai.yaml": CLOSED }), "kiln", ""],
  ["a broken sidecar", inFolder(kiln, { "agents/openai.yaml": "policy: 1" }), "kiln", "sidecar-unreadable"],
  ["a folder for a sidecar", inFolder(kiln, { "agents/openai.yaml/a": "" }), "kiln", "sidecar-unreadable"],
  ["a folder for a file", { "kiln/SKILL.md/a": "" }, "", "unreadable"],
  ["a file over the limit", inFolder(kiln), "", "file-too-large", { limits: { skillFileBytes: 20 } }],
  ["a resource over the limit", inFolder(kiln, { a: "123", b: "1234" }), "kiln", "", { limits: { resourceBytes: 3 } }],
  ["too many files", inFolder(kiln, each(["a", "b", "c"])), "kiln", "", { limits: { filesPerSkill: 2 } }],
  ["a skill too far down", copies(`${"a/".repeat(9)}kiln`, `${"b/".repeat(8)}kiln`), "kiln", "too-deep"],
  ["too many folders", copies("a/kiln", "b/kiln"), "kiln", "too-many-folders", { limits: { foldersPerRoot: 3 } }],
  ["packed skills", each(["a.zip", "b/c.zip", "b/d.skill"]), "", "skill-packed skill-packed"],
  [
    "links as text",
    { ...copies("shelf/kiln"), skills: "shelf", "a.md": "../b.md" },
    "kiln",
    "link-as-text link-as-text"
  ],
  ["identical copies", { "a/kiln/SKILL.md": kiln, "b/kiln/SKILL.md": kiln }, "kiln", ""],
  ["a fixture", copies("tests/kiln"), "kiln", ""],
  [
    "one folder name under two declared names",
    { "ferry/setup/SKILL.md": skillMd("ferry/setup"), "tram/setup/SKILL.md": skillMd("tram/setup") },
    "setup tram-setup",
    "name-taken name-invalid name-invalid"
  ],
  [
    "copies of every standing",
    {
      ...copies("sea/skills/kiln", "air/skills/kiln", "skills/kiln", ".cursor/skills/kiln", "kiln", "kiln.md"),
      ...copies(".backup/skills/kiln", "a/tests/skills/kiln", "kit/lib/kiln"),
      ".claude-plugin/marketplace.json": marketplace("sea", "air", "../out", "absent"),
      "kit/.codex-plugin/plugin.json": '{ "skills": ["./lib", "../sea", "/etc"] }'
    },
    "kiln",
    Array(8).fill("shadowed").join(" ")
  ]
]

it.scopedLive.each(cases)("reads %s as a folder does", ([, files, names, codes, settings]) =>
  Effect.map(compare(files, settings), ({ listed, diagnostics }) =>
    expect([listed.map(({ name }) => name).join(" "), diagnostics.map(({ code }) => code).join(" ")]).toEqual([
      names,
      codes
    ])
  )
)

const FOLDERS = ["kiln", "kiln-2", "kiln.d", "sea", "skills", "tests", "fixtures", ".claude", ".old", "trash", ".venv"]

it.scopedLive.each(seeds(25))("reads a random tree as a folder does (seed %i)", (seed) => {
  const { below, pick } = randomOf(seed)
  const skill = (at: number) => skillMd(pick("kiln", "kiln", "sea", "sea/kiln", "Sea Air"), "", `Body ${at % 3}.`)
  const files = Array.from({ length: 14 }, (_, at) => {
    const [name, content] = pick<[string, string]>(
      ...Array<[string, string]>(6).fill(["SKILL.md", skill(at)]),
      ["skill.md", skill(at)],
      ["flat.md", skill(at)],
      ["agents/openai.yaml", CLOSED],
      [".claude-plugin/plugin.json", JSON.stringify({ name: pick("kit", null), skills: pick("./kiln", "./", null) })],
      [".claude-plugin/marketplace.json", marketplace("sea", "kiln")],
      [pick("pyvenv.cfg", ".env", "a.skill", "notes.txt"), "Text."]
    )
    // A skill at the top is named after no folder, which a case above covers.
    const depth = below(4) || Number(/skill\.md/i.test(name))
    return [[...Array.from({ length: depth }, () => pick(...FOLDERS)), name].join("/"), content]
  })
  return compare(Object.fromEntries(files), { nested: below(2) === 0 })
})
