import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"

export type Kind = "file" | "directory" | "other"

export interface DirectoryEntry {
  readonly name: string
  readonly kind: Kind | "link"
}

export interface FileInfo {
  readonly kind: Kind
  readonly size: number
  readonly executable: boolean
}

export interface FileStart {
  /** The size of the whole file. */
  readonly size: number
  readonly bytes: Uint8Array
}

/** `code` is the system's, such as `ENOENT`, or `NOT_A_FILE`. */
export class DiskError extends Data.TaggedError("DiskError")<{ readonly code: string; readonly path: string }> {
  get isMissing(): boolean {
    return this.code === "ENOENT" || this.code === "ENOTDIR" || this.code === "ENAMETOOLONG"
  }

  get isDenied(): boolean {
    return this.code === "EACCES" || this.code === "EPERM"
  }

  /** The disk or the process is at fault and not the file, so trying again may help. */
  get isPassing(): boolean {
    return !this.isMissing && !this.isDenied && this.code !== "ELOOP" && this.code !== "NOT_A_FILE"
  }

  override get message(): string {
    if (this.isMissing) return "it does not exist"
    if (this.isDenied) return "its permissions forbid reading it"
    if (this.code === "ELOOP") return "its links form a loop"
    return this.code === "NOT_A_FILE" ? "it is not a regular file" : `the system reports ${this.code}`
  }
}

/** All that the scanner asks of a disk. Everything but `readDirectory`'s kinds follows links. */
export interface Disk {
  readonly readDirectory: (path: string) => Effect.Effect<ReadonlyArray<DirectoryEntry>, DiskError>
  readonly stat: (path: string) => Effect.Effect<FileInfo, DiskError>
  readonly realPath: (path: string) => Effect.Effect<string, DiskError>
  /** Up to `length` bytes of a regular file, and none of one larger than `maxSize`. Never blocks on a pipe or device. */
  readonly read: (path: string, length: number, maxSize: number) => Effect.Effect<FileStart, DiskError>
}
