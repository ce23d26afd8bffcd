import { execFileSync } from "node:child_process"
import { expect, it } from "vitest"

it("examples/agent.ts finds, loads and reads, and says that its model is scripted", () => {
  expect(execFileSync(process.execPath, ["--import", "tsx", "examples/agent.ts"], { encoding: "utf8" })).toMatch(
    /^The model is scripted.*find_skills.*<skill_content name="incident-review".*<skill_file skill="incident-review"/s
  )
})
