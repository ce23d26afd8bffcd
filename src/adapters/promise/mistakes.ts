import { stat } from "node:fs/promises"
import { resolve } from "node:path"
import * as Predicate from "effect/Predicate"
import { callback, type Rules } from "../../internal/options.js"
import type { Options as FolderOptions } from "../../sources/filesystem/FileSystemProvider.js"
import type { SecurityOptions } from "./security.js"

const hasMethod = (value: unknown, name: string): boolean =>
  Predicate.hasProperty(value, name) && Predicate.isFunction(value[name])

export const securityRules: Rules<SecurityOptions> = {
  approve: callback,
  approval: [Predicate.isRecord, "an object, such as { timeout }"],
  approvalStore: [(value) => hasMethod(value, "put") && hasMethod(value, "take"), "an object with put and take"],
  audit: callback
}

/** A mistyped path gives an agent no skills, and no failure. It is no error, since the folder may yet be made. */
export const warnOfMissingFolders = async ({ roots = [], extraRoots = [] }: FolderOptions): Promise<void> => {
  for (const root of [...roots, ...extraRoots].map((path) => resolve(path))) {
    const found = await stat(root).catch(() => undefined)
    if (found?.isDirectory()) continue
    const message = `The root of skills ${JSON.stringify(root)} is not a folder that exists. Check its path.`
    process.emitWarning(message, { code: "root-missing" })
  }
}
