import * as fs from "node:fs"
import { dirname, join, relative } from "node:path"
import * as Effect from "effect/Effect"
import { add, remove, sync, update } from "../../src/authoring/index.js"
import { tempTree } from "./files.js"

/** Everything below a folder: each file's text, with `(x)` after an executable's, and each link's target. */
export const contentsOf = (folder: string): Record<string, string> =>
  Object.fromEntries(
    (fs.existsSync(folder) ? fs.readdirSync(folder, { recursive: true, withFileTypes: true }) : []).flatMap((entry) => {
      const path = join(entry.parentPath, entry.name)
      if (entry.isDirectory()) return fs.readdirSync(path).length === 0 ? [[relative(folder, path), "(empty)"]] : []
      const text = entry.isFile() ? fs.readFileSync(path, "latin1") : `-> ${fs.readlinkSync(path)}`
      return [[relative(folder, path), text + (entry.isFile() && fs.statSync(path).mode & 0o100 ? "(x)" : "")]]
    })
  )

/** A project on one machine, with the lock's commands. Each gives its result, or rejects with its tagged error. */
export const project = (lockText?: string | Uint8Array, folder = tempTree()) => {
  const lock = join(folder, "skills-lock.json")
  if (lockText !== undefined) fs.writeFileSync(lock, lockText)
  const run =
    (command) =>
    async (options = {}) => {
      const outcome = await Effect.runPromise(Effect.either(command({ lock, ...options })))
      if (outcome._tag === "Left") throw outcome.left
      return outcome.right
    }
  const skills = join(folder, ".agents/skills")
  const text = () => fs.readFileSync(lock, "utf8")
  return {
    ...{ folder, lock, skills, text },
    ...{ add: run(add), sync: run(sync), update: run(update), remove: run(remove) },
    entries: () => JSON.parse(text()).skills,
    editLock: (edit: (json) => unknown) => {
      const json = JSON.parse(text())
      edit(json)
      fs.writeFileSync(lock, `${JSON.stringify(json, null, 2)}\n`)
    },
    write: (path: string, content: string) => {
      fs.mkdirSync(dirname(join(skills, path)), { recursive: true })
      fs.writeFileSync(join(skills, path), content)
    },
    installed: () => contentsOf(skills),
    saved: () => Object.values(contentsOf(join(folder, ".effect-skills/saved"))).sort(),
    all: () => contentsOf(folder)
  }
}

export const outcomesOf = ({ skills }) => Object.fromEntries(skills.map(({ name, outcome }) => [name, outcome]))
