/**
 * Folders and files, as the rules of a layout see them. A disk is such a tree, and so are the keys of a store.
 * @module
 */
import type * as Effect from "effect/Effect"

export type Kind = "file" | "directory" | "other"

export interface DirectoryEntry {
  readonly name: string
  readonly kind: Kind | "link"
}

/** Why a path cannot be read. `message` follows "because". */
export interface TreeError {
  readonly isMissing: boolean
  readonly message: string
}

export const IS_MISSING = "it does not exist"
export const IS_NO_FILE = "it is not a regular file"

/** Everything but `readDirectory`'s kinds follows links. */
export interface FileTree<E extends TreeError = TreeError> {
  /** Where a relative path leads from a folder, by its text alone. */
  readonly resolve: (folder: string, path: string) => string
  readonly basename: (path: string) => string
  /** Whether `path` is `folder` or lies below it, by its text alone. */
  readonly isWithin: (folder: string, path: string) => boolean
  readonly readDirectory: (path: string) => Effect.Effect<ReadonlyArray<DirectoryEntry>, E>
  readonly stat: (
    path: string
  ) => Effect.Effect<
    { readonly kind: Kind; readonly size?: number | undefined; readonly executable?: boolean | undefined },
    E
  >
  readonly realPath: (path: string) => Effect.Effect<string, E>
  /** The bytes of a file over `maxSize` may be left out. */
  readonly read: (path: string, maxSize: number) => Effect.Effect<FileBytes, E>
}

/** Some or all of a file's bytes, and the size of the whole. */
export interface FileBytes {
  readonly bytes: Uint8Array
  readonly size: number
}
