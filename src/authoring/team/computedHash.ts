/**
 * The hash that Vercel's `skills` tool keeps in each entry of the lock. It is no sound check, so only an entry without
 * our digests is held to it.
 * @module
 */
import { createHash } from "node:crypto"
import * as fs from "node:fs/promises"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { maxFilesWithClutter } from "../../skill/files.js"
import type { Limits } from "../../skill/Limits.js"
import { statOf } from "../disk.js"

/** The regular files below a folder, as Vercel's tool finds and orders them. Nothing if they are over the limits. */
const filesToHash = async (folder: string, limits: Limits): Promise<Array<string> | undefined> => {
  const [files, pending]: [Array<string>, Array<string>] = [[], [""]]
  let [count, bytes] = [0, 0]
  for (let prefix = pending.pop(); prefix !== undefined; prefix = pending.pop()) {
    for (const entry of await fs.readdir(join(folder, prefix), { withFileTypes: true })) {
      const path = prefix + entry.name
      if (entry.isDirectory() && entry.name !== ".git" && entry.name !== "node_modules") pending.push(`${path}/`)
      if (entry.isFile() && files.push(path)) bytes += statOf(join(folder, path))?.size ?? 0
      if (++count > maxFilesWithClutter(limits) || bytes > 2 * limits.archiveBytes) return undefined
    }
  }
  return files.sort((left, right) => left.localeCompare(right))
}

const withWindowsLineEnds = (bytes: Buffer): Buffer =>
  bytes.includes(0) ? bytes : Buffer.from(bytes.toString("latin1").replace(/\r?\n/g, "\r\n"), "latin1")

/** Vercel's `computedHash` of a folder: each file's path and then its bytes. */
export const computedHashOf = (
  folder: string,
  limits: Limits,
  asCheckedOutOnWindows = false
): Effect.Effect<string | undefined> =>
  Effect.tryPromise(async () => {
    const [hash, paths] = [createHash("sha256"), await filesToHash(folder, limits)]
    for (const path of paths ?? []) {
      const bytes = await fs.readFile(join(folder, path))
      hash.update(path).update(asCheckedOutOnWindows ? withWindowsLineEnds(bytes) : bytes)
    }
    return paths && hash.digest("hex")
  }).pipe(Effect.orElseSucceed(() => undefined))
