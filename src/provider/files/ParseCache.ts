/**
 * What listings have made of a store's files. A file whose version is unchanged is not read again, and one whose bytes
 * are unchanged is not parsed again, so its value stays the same object.
 * @module
 */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { sha256 } from "../../internal/digest.js"
import { SkillUnavailable } from "../../skill/SkillError.js"
import type { FileBytes } from "../layout/FileTree.js"
import type { FileEntry, Read, StoreError } from "./Store.js"

/** So that one file which never comes does not cost the listing all the others. */
const READ_TIMEOUT = "30 seconds"

const UNREAD = new Uint8Array()

/** A file's bytes, or none of them if its listed size is over `maxSize`. Nothing if there is no such file. */
export const readUpTo = (
  read: Read,
  file: FileEntry,
  maxSize: number
): Effect.Effect<FileBytes | undefined, StoreError> => {
  const size = file.size ?? 0
  if (size > maxSize) return Effect.succeed({ bytes: UNREAD, size })
  return Effect.map(read(file.path), (bytes) => bytes && { bytes, size: bytes.length })
}

/** A file's value, or else why it cannot be read and the value that it last had. */
export type Loaded<A> =
  | { readonly value: A; readonly reason?: undefined; readonly failure?: undefined }
  | { readonly value: A | undefined; readonly reason: string; readonly failure?: StoreError }

interface Parsed<A> {
  readonly value: A
  /** The listed version and size, if there is a version. */
  readonly stamp: string | undefined
  readonly digest: string
}

export class ParseCache<A> {
  private known = new Map<string, Parsed<A>>()
  private used = new Map<string, Parsed<A>>()

  constructor(
    private readonly read: Read,
    private readonly maxSize: number
  ) {}

  /** `variant` is all that the value depends on, beside the file. `parse` must copy any bytes that it keeps. */
  load(file: FileEntry, parse: (content: FileBytes) => A, variant = ""): Effect.Effect<Loaded<A>> {
    return Effect.gen(this, function* () {
      const key = `${file.path}\0${variant}`
      const known = this.used.get(key) ?? this.known.get(key)
      if (known !== undefined) this.used.set(key, known)
      // An empty version would make every state of the file the same one.
      const stamp = (file.version ?? "") === "" ? undefined : `${file.size} ${file.version}`
      if (stamp !== undefined && known?.stamp === stamp) return { value: known.value }

      const answer = yield* readUpTo(this.read, file, this.maxSize).pipe(
        Effect.timeoutFail({
          duration: READ_TIMEOUT,
          onTimeout: () => new SkillUnavailable({ reason: `it was not read within ${READ_TIMEOUT}` })
        }),
        Effect.either
      )
      if (Either.isLeft(answer)) return { value: known?.value, reason: answer.left.reason, failure: answer.left }
      const content = answer.right
      if (content === undefined) {
        this.used.delete(key)
        return { value: undefined, reason: "the store lists it, but has no such file to read" }
      }
      const digest = `${content.size} ${sha256(content.bytes.subarray(0, this.maxSize))}`
      const value = known?.digest === digest ? known.value : parse(content)
      this.used.set(key, { value, stamp, digest })
      return { value }
    })
  }

  /** Forgets each file that has not been loaded since the last sweep. */
  sweep(): void {
    this.known = this.used
    this.used = new Map()
  }
}
