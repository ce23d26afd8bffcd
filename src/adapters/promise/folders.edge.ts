/**
 * `folders.ts` without Node. There are no default roots, and a folder that the host names is refused.
 * @module
 */
import { InvalidOptions } from "../../skill/SkillError.js"
import type * as OnNode from "./folders.js"

export const folderProvider: typeof OnNode.folderProvider = (options) => {
  const named = (["roots", "extraRoots", "plugins", "packages", "lock"] as const).find((key) => options[key]?.length)
  if (named === undefined) return undefined
  throw new InvalidOptions({
    subject: "createSkills",
    reason: `${named}: A bundle for the edge reads no folders. Use urls or providers, or bundle for Node`
  })
}

export const warnOfMissingFolders: typeof OnNode.warnOfMissingFolders = async () => {}
