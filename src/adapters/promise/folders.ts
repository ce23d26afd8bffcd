/**
 * All that `createSkills` needs a disk for.
 * @module
 */
import { stat } from "node:fs/promises"
import { resolve } from "node:path"
import type { Options } from "../../sources/filesystem/Options.js"
import { expandHome } from "../../system/paths.js"

export { folderProvider } from "../../config/folders.js"

/** A mistyped path gives an agent no skills, and no failure. It is no error, since the folder may yet be made. */
export const warnOfMissingFolders = async ({ roots = [], extraRoots = [], home }: Options): Promise<void> => {
  for (const root of [...roots, ...extraRoots].map((path) => resolve(expandHome(path, home)))) {
    const found = await stat(root).catch(() => undefined)
    if (found?.isDirectory()) continue
    const message = `The root of skills ${JSON.stringify(root)} is not a folder that exists. Check its path.`
    process.emitWarning(message, { code: "root-missing" })
  }
}
