import { execFileSync } from "node:child_process"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { onTestFinished } from "vitest"

export type Tree = Record<string, string | Uint8Array | { link: string } | { fifo: true } | { folder: true }>

export const skillMd = (name: string, extra = "", body = "Body.") =>
  `---\nname: ${name}\ndescription: About ${name}.\n${extra && `${extra}\n`}---\n${body}\n`

export const writeTree = (root: string, tree: Tree) => {
  for (const [name, content] of Object.entries(tree)) {
    const path = join(root, name)
    fs.mkdirSync(dirname(path), { recursive: true })
    if (typeof content === "string" || content instanceof Uint8Array) fs.writeFileSync(path, content)
    else if ("link" in content) fs.symlinkSync(content.link, path)
    else if ("fifo" in content) execFileSync("mkfifo", [path])
    else fs.mkdirSync(path, { recursive: true })
  }
  return root
}

/** A real folder that is removed when the test ends. */
export const tempTree = (tree: Tree = {}) => {
  const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "effect-skills-")))
  onTestFinished(() => fs.rmSync(root, { recursive: true, force: true }))
  return writeTree(root, tree)
}

/** Paths of installed packages, a cache, and an environment that only its marker tells. */
export const clutter = [
  ...Array.from({ length: 10 }, (_, index) => `node_modules/x/${index}.js`),
  ...["scripts/__pycache__/a.pyc", "py/lib/y.py", "py/pyvenv.cfg", "py/lib/inner/pyvenv.cfg", "py/z.py"]
]
