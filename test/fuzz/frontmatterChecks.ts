import assert from "node:assert/strict"
import { FAILSAFE_SCHEMA, load } from "js-yaml"
import { parseSkillHead } from "../../src/skill/file/parse.js"
import { parsePlainYaml } from "../../src/skill/file/plainYaml.js"
import { parseSidecar } from "../../src/skill/file/sidecar.js"
import { options, read } from "../skill/file/read.js"

export const frontmatterTokens = [
  ..."\n\r\t :#-?,[]{}\"'\\|>*&!%@`“”\u00a0\u2028\ufeff\u001bé窯",
  ...[
    "\n  ",
    "\n\n",
    "\n- ",
    "\n  - ",
    ": ",
    " #",
    "''",
    "|-\n  ",
    ">\n  ",
    "&a ",
    "*a",
    "<<: ",
    "!!str ",
    "---",
    "..."
  ],
  ...[
    "kiln",
    "C:\\new",
    "__proto__",
    "name: ",
    "description: ",
    "metadata:",
    "category: ",
    "standard",
    "true",
    "false"
  ],
  ...["disable-model-invocation: ", "user-invocable: ", "tags: ", "argument-hint: ", "allowed-tools: "]
]

const enclosed = (before: string, input: Uint8Array, after: string) =>
  Buffer.concat([Buffer.from(before), input, Buffer.from(after)])

const checkFile = (file: Uint8Array) => {
  const { fields, diagnostics } = read(file)
  assert.equal(diagnostics.filter(({ severity }) => severity === "error").length, fields ? 0 : 1)
  const head = parseSkillHead(file.subarray(0, file.length - (file.length >> 3)), false, options)
  if (head !== undefined) assert.deepEqual(head.fields, fields, "The head reads otherwise than the whole file.")
  return fields
}

const RESTRICTIONS = "disable-model-invocation: true\nuser-invocable: false\nmetadata:\n  category: raw\n"

/** Takes the input as a whole file, as frontmatter, and as one value between keys that must survive it. */
export const checkFrontmatter = (input: Uint8Array): void => {
  checkFile(input)
  checkFile(enclosed("---\n", input, "\n---\nA body, long enough for the head to hold the frontmatter.\n"))
  parseSidecar(input, "openai.yaml")

  const text = Buffer.from(input).toString()
  const plain = parsePlainYaml(text)
  if (plain !== undefined) assert.deepEqual(plain, load(text, { schema: FAILSAFE_SCHEMA }))

  // A fence in the input would rightly make body of what follows.
  if (/---|\.\.\./.test(text)) return
  for (const [before, after] of [
    [RESTRICTIONS, ""],
    ["", RESTRICTIONS]
  ]) {
    const fields = checkFile(
      enclosed(`---\nfirst: 1.10\n${before}description: `, input, `\n${after}license: 007\n---\n`)
    )
    if (fields === undefined) continue
    const { modelInvocable, userInvocable, category, frontmatter, license } = fields
    assert.deepEqual(
      [modelInvocable, userInvocable, category, frontmatter?.first, license],
      [false, false, "raw", "1.10", "007"]
    )
  }
}
