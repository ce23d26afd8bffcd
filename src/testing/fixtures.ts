/**
 * The skills that the conformance suite serves, with the names and bytes that sources tend to damage.
 * @module
 */
import { renderSkillFile } from "../skill/file/render.js"
import { SKILL_FILE } from "../skill/paths.js"

/** One file of a fixture. */
export interface FixtureFile {
  readonly content: Uint8Array
  readonly executable: boolean
}

/** A skill for the provider under test to serve, both as fields and as files. It fits `MemoryProvider.layer`. */
export interface FixtureSkill {
  readonly name: string
  readonly description: string
  readonly body: string
  readonly modelInvocable: boolean
  readonly metadata: Readonly<Record<string, string>>
  readonly resources: Readonly<Record<string, FixtureFile>>
  /** `resources`, and `SKILL.md`. */
  readonly files: Readonly<Record<string, FixtureFile>>
}

const encoder = new TextEncoder()

const file = (content: string | Uint8Array, executable = false): FixtureFile => ({
  content: typeof content === "string" ? encoder.encode(content) : content,
  executable
})

export const fixture = (name: string, fields: Partial<Omit<FixtureSkill, "files">> = {}): FixtureSkill => {
  const skill = {
    name,
    description: `About ${name}.`,
    body: `Body of ${name}.`,
    modelInvocable: true,
    metadata: {},
    resources: {},
    ...fields
  }
  // A comment and Windows line ends, which only a byte-for-byte copy keeps.
  const text = renderSkillFile(skill).replace("---\n", "---\n# as written\n").replaceAll("\n", "\r\n")
  return { ...skill, files: { ...skill.resources, [SKILL_FILE]: file(text) } }
}

const AWKWARD_PATHS = [
  "references/my notes.md",
  "references/my%20notes.md",
  "references/100%.md",
  "references/a+b&c=d;e.md",
  "references/what?#[1].md",
  'references/it\'s "so".md',
  "references/marées-潮汐-🌊.md",
  "references/..dots..md",
  "references/-flag.md",
  "references/deep/er/SKILL.txt",
  "__proto__"
]

export const SECRET_PATH = "references/secret.md"

/** The skills that every check starts from. `canHold` leaves out the file names that a source cannot have. */
export const fixtures = (canHold: (path: string) => boolean): ReadonlyArray<FixtureSkill> => {
  const resources = {
    "assets/bytes.bin": file(Uint8Array.from({ length: 70_000 }, (_, index) => (index * 7) % 256)),
    "assets/empty.txt": file(""),
    "references/marked.txt": file("\uFEFFone\r\ntwo\r"),
    "references/latin1.txt": file(Uint8Array.of(0x6d, 0x61, 0x72, 0xe9, 0x65)),
    "scripts/run.sh": file("#!/bin/sh\necho hello\n", true),
    ...Object.fromEntries(AWKWARD_PATHS.filter(canHold).map((path) => [path, file(`The file at ${path}`)]))
  }
  return [
    fixture("bare"),
    fixture("manual", { modelInvocable: false }),
    fixture("neighbour", { resources: { [SECRET_PATH]: file("The neighbour's own.") } }),
    fixture("risky", { metadata: { category: "raw" } }),
    fixture("tides", {
      description: `Tides: "high" & <low>, l'étale, 潮汐.`,
      body: "# Tides\n\nIt costs $0.50.\n\n---\n\nEnd.",
      resources
    })
  ]
}
