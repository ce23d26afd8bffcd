/**
 * Reading the members of a zip, within the limits.
 * @module
 */
import * as Effect from "effect/Effect"
import { decodeText } from "../skill/file/decodeText.js"
import {
  type ArchiveError,
  type ArchiveLimits,
  type Member,
  maxMembers,
  quoted,
  refused,
  tooLarge,
  tooManyMembers
} from "./Archive.js"
import { decompress } from "./decompress.js"

// Not fflate's reader: where an entry understates its size, that inflates it to the end and gives it back cut.

const [END, END_64_LOCATOR, CENTRAL, LOCAL] = [0x06054b50, 0x07064b50, 0x02014b50, 0x04034b50]
const [STORED, DEFLATED] = [0, 8]
const IN_ZIP_64 = 0xffffffff
const [FILE_TYPE, REGULAR, FOLDER, SYMLINK] = [0o170000, 0o100000, 0o040000, 0o120000]

interface Listed {
  readonly name: string
  readonly isEncrypted: boolean
  readonly method: number
  readonly mode: number
  readonly size: number
  readonly stored: Uint8Array
}

export const isZip = (bytes: Uint8Array): boolean => bytes[0] === 0x50 && bytes[1] === 0x4b

/** The central directory, up to `maxEntries`. It throws where an offset or a signature is wrong. */
const readDirectory = (zip: Uint8Array, maxEntries: number): Array<Listed> => {
  const view = new DataView(zip.buffer, zip.byteOffset, zip.length)
  const u16 = (at: number): number => view.getUint16(at, true)
  const u32 = (at: number): number => view.getUint32(at, true)
  const u64 = (at: number): number => Number(view.getBigUint64(at, true))

  let end = zip.length - 22
  while (u32(end) !== END) if (zip.length - --end > 22 + 0xffff) throw new RangeError()
  const end64 = end >= 20 && u32(end - 20) === END_64_LOCATOR ? u64(end - 12) : undefined
  const count = Math.min(end64 === undefined ? u16(end + 10) : u64(end64 + 32), maxEntries)
  let at = end64 === undefined ? u32(end + 16) : u64(end64 + 48)

  return Array.from({ length: count }, () => {
    const header = at
    const extras = header + 46 + u16(header + 28)
    const extrasEnd = extras + u16(header + 30)
    at = extrasEnd + u16(header + 32)
    let wide = extras
    while (wide < extrasEnd && u16(wide) !== 1) wide += 4 + u16(wide + 2)
    const widened = (value: number): number => {
      if (value !== IN_ZIP_64) return value
      wide += 8
      return u64(wide - 4)
    }
    const [size, storedSize, local] = [widened(u32(header + 24)), widened(u32(header + 20)), widened(u32(header + 42))]
    const start = local + 30 + u16(local + 26) + u16(local + 28)
    if (u32(header) !== CENTRAL || u32(local) !== LOCAL || start + storedSize > zip.length) throw new RangeError()
    return {
      // Many tools write UTF-8 without saying so.
      name: decodeText(zip.subarray(header + 46, extras)).text,
      isEncrypted: (u16(header + 8) & 1) === 1,
      method: u16(header + 10),
      mode: u16(header + 40),
      size,
      stored: zip.subarray(start, start + storedSize)
    }
  })
}

const toMember = Effect.fnUntraced(function* (listed: Listed): Effect.fn.Return<Member, ArchiveError> {
  const { name, method, mode, size, stored } = listed
  const type = mode & FILE_TYPE || REGULAR
  if (type === FOLDER || /[\\/]$/.test(name)) return { kind: "folder", name }
  if (type !== REGULAR && type !== SYMLINK) return yield* refused(`${quoted(name)} is not a regular file`)
  if (listed.isEncrypted) return yield* refused(`${quoted(name)} is encrypted`)
  if (method !== STORED && method !== DEFLATED) return yield* refused(`${quoted(name)} is neither stored nor deflated`)
  const content =
    method === STORED
      ? new Uint8Array(stored)
      : yield* Effect.orElseSucceed(decompress("inflateRaw", stored, size), () => undefined)
  if (content?.length !== size) return yield* refused(`${quoted(name)} is damaged, or not of the size that it states`)
  return type === SYMLINK
    ? { kind: "symlink", name, target: decodeText(content).text }
    : { kind: "file", name, content, executable: (mode & 0o111) !== 0 }
})

export const readZip = Effect.fnUntraced(function* (
  zip: Uint8Array,
  limits: ArchiveLimits
): Effect.fn.Return<ReadonlyArray<Member>, ArchiveError> {
  const listed = yield* Effect.try({
    try: () => readDirectory(zip, maxMembers(limits) + 1),
    catch: () => refused("it is damaged or cut short")
  })
  if (listed.length > maxMembers(limits)) return yield* tooManyMembers(limits)
  if (listed.reduce((sum, { size }) => sum + size, 0) > limits.archiveBytes) return yield* tooLarge(limits)
  if (listed.reduce((sum, { stored }) => sum + stored.length, 0) > zip.length)
    return yield* refused("its entries overlap")
  return yield* Effect.forEach(listed, toMember)
})
