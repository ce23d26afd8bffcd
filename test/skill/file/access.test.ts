import { expect, it } from "vitest"
import { parseSidecar } from "../../../src/skill/file/sidecar.js"
import { readWith } from "./read.js"

it.each([
  "disable-model-invocation: ON",
  "disable-model-invocation: !!bool true",
  "disable-model-invocation: “true”",
  "disable-model-invocation: perhaps",
  "disable-model-invocation:",
  "disable-model-invocation:true",
  "disable-model-invocation = true",
  "disable-model-invocation true",
  "Disable_Model_Invocation: true",
  "disable-model-invocation: false\ndisableModelInvocation: true",
  "disable-model-invocation: true\ndisable-model-invocation: false",
  "  disable-model-invocation: true",
  "tags:\n  - a\n  disable-model-invocation: true",
  'a: "b\ndisable-model-invocation: true\nc: d"',
  "a: [b,\ndisable-model-invocation: true,\nc]",
  'metadata:\n{\n"a": "b",\n"disable-model-invocation": true\n}',
  "description:\n  Use when: cold\n  disable-model-invocation: true",
  "...\ndisable-model-invocation: true",
  "a: &a {disable-model-invocation: true}\n<<: *a"
])("closes a skill to the model with %j", (keys) => {
  expect(readWith(keys).fields).toMatchObject({ modelInvocable: false, userInvocable: true })
})

it.each(["user-invocable: 0", "user-invokable: false", "user-invocable: no\nuser-invocable: yes"])(
  "closes a skill to people with %j",
  (keys) => expect(readWith(keys).fields).toMatchObject({ modelInvocable: true, userInvocable: false })
)

it.each([
  "metadata: {category: RAW}",
  "Metadata:\n  Category: [raw]",
  "metadata:\n  category:raw",
  "metadata: category: raw",
  "metadata: {category: raw",
  'metadata: \'{"category": "raw"}\'',
  "metadata:\n  - category: raw",
  "metadata:\ncategory: raw",
  "metadata.category: raw",
  'metadata:\n{\n"category": "raw",\n}',
  "metadata:\n  a: b\n    category: raw",
  "metadata:\n  category: raw\n  category: standard",
  "metadata:\n  category: raw\nstray words",
  "metadata:\n  category: raw\nmetadata: {}",
  "metadata: {category: raw}\nmetadata:\n  a: b"
])("keeps a skill raw with %j", (keys) => expect(readWith(keys).fields?.category).toBe("raw"))

it.each([
  "disable-model-invocation: no\nuser-invocable:yes",
  "disable-model-invocation: false\ndisable-model-invocation: false",
  "a: b: c\nexample: |\n  disable-model-invocation: true\n  category: raw",
  "a: Sort by category: raw\n# user-invocable: false",
  "category: raw\nmetadata:\n  category: raw-materials"
])("leaves a skill open with %j", (keys) => {
  expect(readWith(keys).fields).toMatchObject({ modelInvocable: true, userInvocable: true, category: "standard" })
})

it.each([
  ["enabled: false", ["switch-ignored:4"]],
  ["license: MIT\nDisabled: Yes", ["switch-ignored:5"]],
  ["model-invocable: no", ["switch-ignored:4"]],
  ["metadata:\n  status: disabled", ["switch-ignored:4"]],
  ["Status: Deprecated", ["switch-ignored:4"]],
  ["is_enabled: false", ["switch-ignored:4"]],
  ["disable-invocation: true", ["switch-ignored:4"]],
  ["user-invocable: false", []],
  ["enabled: true\nhidden: false\nstatus: beta", []],
  ["enabled: false\ndisable-model-invocation: true", []]
])("says whether %j only seems to switch a skill off", (keys, notes) => expect(readWith(keys).notes).toEqual(notes))

it("says why a flag that contradicts itself closed the skill", () => {
  expect(readWith("user-invocable: yes\nuser_invocable: no").notes).toEqual(["flag-unreadable:4"])
})

it.each([
  ["", true, []],
  ["interface:\n  display_name: Kiln\n# allow_implicit_invocation: false", true, []],
  ["policy:\n  allow_implicit_invocation: Yes", true, []],
  ["policy: {allow-implicit-invocation: off}", false, []],
  ["---\ninterface:\n  default_prompt: Say: fire", true, ["yaml-repaired"]],
  ["policy:\n\tallow_implicit_invocation: false", false, ["yaml-repaired"]],
  ["policy:\nallow_implicit_invocation: false", false, ["sidecar-unreadable"]],
  ["policy:\n  allow_implicit_invocation: no\n  allow_implicit_invocation: yes", false, ["sidecar-unreadable"]],
  ["policy:\n  allow_implicit_invocation: sometimes", false, ["sidecar-unreadable"]],
  ["just words", false, ["sidecar-unreadable"]]
])("reads the sidecar %j", (text, isOpen, codes) => {
  const { modelInvocable, diagnostics } = parseSidecar(Buffer.from(text), "openai.yaml")
  expect([modelInvocable, diagnostics.map(({ code }) => code)]).toEqual([isOpen, codes])
})

it("closes a skill whose sidecar is UTF-16 without a mark", () => {
  expect(
    parseSidecar(Buffer.from("policy:\n  allow_implicit_invocation: false", "utf16le"), "openai.yaml")
  ).toMatchObject({
    modelInvocable: false,
    diagnostics: [{ message: expect.stringContaining("UTF-16 without a byte order mark") }]
  })
})
