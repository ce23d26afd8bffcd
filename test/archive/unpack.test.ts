import { execFileSync } from "node:child_process"
import { gzipSync } from "node:zlib"
import { Effect } from "effect"
import { describe, expect, it } from "vitest"
import { createSkills } from "../../src/adapters/promise/index.js"
import { pack } from "../../src/archive/pack.js"
import { unpack } from "../../src/archive/unpack.js"
import { defaultLimits } from "../../src/skill/Limits.js"
import * as ArchiveProvider from "../../src/sources/archive/ArchiveProvider.js"
import { clutter, skillMd, tempTree } from "../support/files.js"
import { formats, type Item, own, tarGzOf, tarOf, zipOf } from "./archives.js"

const filesOf = async (packed: Uint8Array) => {
  const files = await Effect.runPromise(unpack(packed, defaultLimits))
  return Object.fromEntries(Array.from(files, ([path, { content }]) => [path, Buffer.from(content).toString()]))
}

const refusalOf = (packed: Uint8Array, limits = {}) =>
  Effect.runPromise(Effect.map(Effect.flip(unpack(packed, { ...defaultLimits, ...limits })), ({ message }) => message))

describe.each(formats)("a %s", (_, archiveOf) => {
  it("keeps executable bits, and reads ./ and backslashes as people's tools write them", async () => {
    const items: Array<Item> = [
      ["./skill.md", "x"],
      ["a\\b.sh", "y", 0o755],
      ["__MACOSX/._a", "z"]
    ]
    const files = await Effect.runPromise(unpack(await archiveOf(items), defaultLimits))
    expect(Array.from(files, ([path, { executable }]) => [path, executable])).toEqual([
      ["SKILL.md", false],
      ["a/b.sh", true]
    ])
  })

  it("does not let a link bring a secret to a model", async () => {
    const links: Array<Item> = [
      ["notes.md", { link: ".env" }],
      ["keys", { link: ".ssh" }]
    ]
    const packed = await archiveOf([own, [".env", "KEY=1"], [".ssh/config", "Host a"], ...links])
    await using skills = await createSkills({
      providers: [ArchiveProvider.layer([`${tempTree({ "a.skill": packed })}/a.skill`])]
    })
    expect(await skills.listResources("tides", { invoker: "model" })).toEqual([])
    for (const path of ["notes.md", "NOTES.md", "keys/config"])
      await expect(skills.readResource("tides", path, { invoker: "model" })).rejects.toThrow(/may hold secrets/)
    expect(Buffer.from(await skills.readResource("tides", "notes.md")).toString()).toBe("KEY=1")
  })

  it("turns links that stay inside into copies", async () => {
    const links: Array<Item> = [
      ["d/b", { link: "../d/a" }],
      ["e", { link: "d" }],
      ["f", { link: "e/b" }],
      ["d/up", { link: ".." }]
    ]
    expect(await filesOf(await archiveOf([own, ["d/a", "A"], ...links]))).toEqual({
      "SKILL.md": own[1],
      "d/a": "A",
      "d/b": "A",
      "e/a": "A",
      "e/b": "A",
      f: "A"
    })
  })

  it.each<[string, Array<Item>, RegExp]>([
    ["a .. that stays inside", [["a/../b", ""]], /"\.\." segment/],
    ["a .. between backslashes", [["a\\..\\..\\b", ""]], /"\.\." segment/],
    ["a drive letter", [["./C:/b", ""]], /absolute/],
    [
      "a link that leaves by way of another",
      [
        ["a", { link: "." }],
        ["b", { link: "a/.." }]
      ],
      /leads outside/
    ],
    [
      "links in a loop",
      [
        ["a", { link: "b" }],
        ["b", { link: "a" }]
      ],
      /in a loop/
    ],
    [
      "a file below a link",
      [
        ["a", { link: "b" }],
        ["a/c", ""]
      ],
      /both a file and a folder/
    ],
    [
      "one path in two spellings",
      [
        ["a", "1"],
        ["./a", "2"]
      ],
      /"a" twice/
    ],
    ["a second SKILL.md", [["skill.md", ""]], /"SKILL.md" twice/]
  ])("is refused for %s", async (_, items, reason) => {
    expect(await refusalOf(await archiveOf([own, ...items]))).toMatch(reason)
  })

  it("is refused when a link would give a file a path that is absolute on Windows", async () => {
    expect(await refusalOf(await archiveOf([own, ["d/a", "A"], ["C:", { link: "d" }]]))).toMatch(/absolute/)
  })

  it("loses the one folder around its skill, and what a Mac adds beside that", async () => {
    const wrapped: Array<Item> = [
      ["./tides/skill.md", "S"],
      ["tides/d/a", "A"],
      ["tides/b", { link: "d/a" }]
    ]
    const added: Array<Item> = [
      ["__MACOSX/tides/._SKILL.md", "x"],
      [".DS_Store", "x"]
    ]
    expect(await filesOf(await archiveOf([...added, ...wrapped]))).toEqual({ "SKILL.md": "S", "d/a": "A", b: "A" })
  })

  it.each<[Item, RegExp]>([
    [["knots/SKILL.md", ""], /no SKILL.md at its root/],
    [["README.md", ""], /no SKILL.md at its root/],
    [["tides/../a", ""], /".." segment/],
    [["tides/C:/a", ""], /absolute/],
    [["tides/up", { link: "../.DS_Store" }], /leads outside/]
  ])("is refused with %j beside a wrapped skill", async (item, reason) => {
    expect(await refusalOf(await archiveOf([["tides/SKILL.md", ""], item]))).toMatch(reason)
  })

  it("is refused wherever it is cut", async () => {
    const whole = await archiveOf([own, ["a", "A".repeat(600)]])
    for (let length = 0; length < whole.length; length += 7)
      expect(await refusalOf(whole.subarray(0, length))).toMatch(/cut short|neither a tar.gz nor a zip/)
  })

  it("counts files, and the copies that links make, against the limits", async () => {
    const packed = await archiveOf([own, ["a", "A".repeat(600)], ["b", { link: "a" }]])
    expect(await refusalOf(packed, { archiveBytes: 1000 })).toMatch(/limits.archiveBytes/)
    expect(await refusalOf(packed, { filesPerSkill: 1 })).toMatch(/limits.filesPerSkill/)
  })

  it("does not count clutter against filesPerSkill", async () => {
    const items = [own, ["a.md", "A"], ...clutter.map((path) => [path, "x"])]
    const files = await Effect.runPromise(unpack(await archiveOf(items), { ...defaultLimits, filesPerSkill: 1 }))
    expect(files.size).toBe(items.length)
    expect(await refusalOf(await archiveOf([...items, ["b.md", "B"]]), { filesPerSkill: 1 })).toMatch(/limit of 1\./)
  })

  it("bounds clutter too, also where links multiply it", async () => {
    const many = (make) => Array.from({ length: 230 }, (_, index) => make(index))
    const files = many((index) => [`node_modules/a/${index}`, ""])
    const links = many((index) => [`node_modules/b${index}`, { link: "a" }])
    expect(await refusalOf(await archiveOf([own, ...files, ...links]), { filesPerSkill: 1 })).toMatch(/limit of 50,001/)
  })
})

it("refuses a zip entry that is larger than it says", async () => {
  const zip = await zipOf([["SKILL.md", "A".repeat(100_000)]])
  zip.writeUInt32LE(10, zip.indexOf("PK\x01\x02", 0, "latin1") + 24)
  expect(await refusalOf(zip)).toMatch(/not of the size that it states/)
})

it("refuses a tar that is cut inside a whole gzip", async () => {
  const tar = await tarOf([own, ["a", "A".repeat(600)]])
  for (const length of [1024, 1700]) expect(await refusalOf(gzipSync(tar.subarray(0, length)))).toMatch(/cut short/)
})

it("refuses a malformed pax header before the tar library sees it", async () => {
  const tar = Buffer.from(await tarOf([own, ["a".repeat(200), ""]]))
  tar.write("2x2", tar.indexOf(" path=") - 3)
  expect(await refusalOf(gzipSync(tar))).toMatch(/malformed pax header/)
})

it("follows hard links from the root, and refuses one that leaves", async () => {
  expect(await filesOf(await tarGzOf([own, ["a", "A"], ["d/b", { hard: "./a" }]]))).toMatchObject({ "d/b": "A" })
  expect(await refusalOf(await tarGzOf([own, ["d/b", { hard: "../a" }]]))).toMatch(/leads outside/)
  expect(
    await filesOf(
      await tarGzOf([
        ["w/SKILL.md", "S"],
        ["w/b", { hard: "w/SKILL.md" }]
      ])
    )
  ).toMatchObject({ b: "S" })
})

it.each(["gnu", "posix"])("reads what the system's tar writes as %s, and refuses its pipes", async (format) => {
  const tree = { "SKILL.md": skillMd("tides"), [`d/${"é".repeat(90)}.md`]: "long" }
  const tar = (root: string) => execFileSync("tar", ["-cz", `--format=${format}`, "-f", "-", "-C", root, "."])
  expect(await filesOf(tar(tempTree(tree)))).toEqual(tree)
  expect(await refusalOf(tar(tempTree({ ...tree, pipe: { fifo: true } })))).toMatch(/not a regular file/)
})

it("packs what the system's tar reads, in the same bytes whatever the order", async () => {
  const long = `d/${"é".repeat(90)}.md`
  const files = ["SKILL.md", long].map((path) => [path, { content: Buffer.from(path), executable: false }] as const)
  const packed = await Effect.runPromise(pack(new Map(files)))
  expect(await Effect.runPromise(pack(new Map(files.toReversed())))).toEqual(packed)
  expect(execFileSync("tar", ["-xzOf", "-"], { input: packed }).toString()).toBe(`SKILL.md${long}`)
})

it("drops the attributes that macOS's tar adds, and keeps a file that only has such a name", async () => {
  const attributes = Uint8Array.of(0, 5, 22, 7, 0, 2, 0, 0)
  const added = ["._.", "./._SKILL.md", "./d/._a"].map((name): Item => [name, attributes])
  expect(Object.keys(await filesOf(await tarGzOf([...added, own, ["._mine", "text"]])))).toEqual(["SKILL.md", "._mine"])
})
