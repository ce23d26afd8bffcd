import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import type { TestProject } from "vitest/node"

/** A folder for what outlasts one test file. Workers are killed, and so cannot remove it themselves. */
export default (project: TestProject) => {
  const scratch = mkdtempSync(join(tmpdir(), "effect-skills-run-"))
  project.provide("scratch", scratch)
  return () => rmSync(scratch, { recursive: true, force: true })
}
