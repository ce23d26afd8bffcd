import { createHash } from "node:crypto"
import { Effect } from "effect"
import type { FileEntry } from "../../src/index.js"

export type Files = Record<string, string | Uint8Array>

/** A store that a test steers, and that notes what it is asked. With `describes` its list has sizes and versions. */
export const bucketOf = (given: Files, describes = true) => {
  const state = { files: new Map(Object.entries(given)), down: new Set<string>(), reads: [] as Array<string>, lists: 0 }
  const entryOf = ([path, content]: [string, string | Uint8Array]): FileEntry | string =>
    describes
      ? { path, size: Buffer.byteLength(content), version: createHash("md5").update(content).digest("hex") }
      : path
  return {
    state,
    /** The keys that were read since the last call. */
    takeReads: () => state.reads.splice(0).sort(),
    store: {
      list: Effect.suspend(() => {
        state.lists++
        return state.down.has("list") ? Effect.fail(new Error("503")) : Effect.succeed([...state.files].map(entryOf))
      }),
      read: (path: string) =>
        Effect.suspend(() => {
          state.reads.push(path)
          return state.down.has(path) ? Effect.fail(new Error("503")) : Effect.succeed(state.files.get(path))
        })
    }
  }
}
