import { execFileSync } from "node:child_process"
import { expect, it } from "vitest"

it("examples/agent.ts shows a suggestion, loads and reads, and says that its model is scripted", () => {
  expect(execFileSync(process.execPath, ["--import", "tsx", "examples/agent.ts"], { encoding: "utf8" })).toMatch(
    /^The model is scripted.*<suggested_skills>.*<name>incident-review<.*<skill_content name="incident-review".*<skill_file skill="incident-review"/s
  )
})
