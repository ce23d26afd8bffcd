import * as fs from "node:fs"
import { dirname, join } from "node:path"
import type { FixtureSkill } from "../../src/testing/index.js"

/** Makes a folder hold exactly the conformance suite's skills. Entries that begin with a dot stay. */
export const writeFixtures = (root: string, skills: ReadonlyArray<FixtureSkill>) => {
  for (const name of fs.readdirSync(root)) if (!name.startsWith(".")) fs.rmSync(join(root, name), { recursive: true })
  for (const { name, files } of skills) {
    for (const [path, { content, executable }] of Object.entries(files)) {
      fs.mkdirSync(dirname(join(root, name, path)), { recursive: true })
      fs.writeFileSync(join(root, name, path), content, { mode: executable ? 0o755 : 0o644 })
    }
  }
  return root
}
