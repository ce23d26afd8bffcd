import { Effect } from "effect"
import { expect, it } from "vitest"
import * as Command from "../../src/cli/Command.js"
import * as Parameter from "../../src/cli/Parameter.js"

const parameters = {
  source: Parameter.argument("SOURCE"),
  names: Parameter.rest("NAME", 0),
  runs: Parameter.count("runs", 1, "How often.", 100),
  format: Parameter.choice("format", ["text", "json"], "How to print."),
  force: Parameter.flag("force", "Insist.")
}

/** The values that the handler gets, or the message of the refusal. */
const read = (...words: Array<string>) => {
  let given: unknown
  const command = Command.make("Try.", parameters, (values) =>
    Effect.sync(() => {
      given = values
    })
  )
  return Effect.runPromise(
    Effect.match(Command.run("try", command, words), { onSuccess: () => given, onFailure: ({ message }) => message })
  )
}

it("reads arguments and options in any order", async () => {
  expect(await read("--runs", "100", "here", "a", "--force", "b", "--format=json")).toEqual({
    source: "here",
    names: ["a", "b"],
    runs: 100,
    format: "json",
    force: true
  })
})

it.each([
  [["here", "--runs", "0"], "a whole number from 1 to 100"],
  [["here", "--runs", "101"], "a whole number from 1 to 100"],
  [["here", "--runs", "1e1"], "a whole number from 1 to 100"],
  [["here", "--format", "xml"], "one of text, json"],
  [["here", "--forse"], "--force"],
  [[], "SOURCE"]
])("refuses %j, and says what it takes", async (words, hint) => {
  expect(await read(...words)).toContain(hint)
})
