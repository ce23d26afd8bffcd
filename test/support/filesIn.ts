import * as fs from "node:fs"
import { join } from "node:path"

/** Every file below a folder, by its whole path. */
export const filesIn = (folder: string) =>
  fs
    .readdirSync(folder, { recursive: true, encoding: "utf8" })
    .map((path) => join(folder, path))
    .filter((path) => fs.statSync(path).isFile())
    .sort()
