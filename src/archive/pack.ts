/**
 * Packing a skill's files into a tar.gz, the same bytes on every machine.
 * @module
 */

import { Buffer } from "node:buffer"
import * as Effect from "effect/Effect"
import { Gzip } from "fflate"
import { packTar } from "modern-tar"
import { yieldToEventLoop } from "../internal/slices.js"
import { compareText } from "../skill/names.js"
import type { ArchiveFiles } from "./Archive.js"

const SLICE_BYTES = 1 << 18

/** A tar.gz that depends on nothing but the files: no times, no owners, and not the machine's zlib. */
export const pack = Effect.fnUntraced(function* (files: ArchiveFiles): Effect.fn.Return<Uint8Array> {
  const entries = [...files]
    .sort(([left], [right]) => compareText(left, right))
    .map(([name, { content, executable }]) => ({
      header: { name, size: content.length, mode: executable ? 0o755 : 0o644, mtime: new Date(0) },
      body: content
    }))
  const tar = yield* Effect.promise(() => packTar(entries))
  const chunks: Array<Uint8Array> = []
  const gzip = new Gzip({ mtime: 0 }, (chunk) => chunks.push(chunk))
  for (let at = 0; at < tar.length; at += SLICE_BYTES) {
    gzip.push(tar.subarray(at, at + SLICE_BYTES), at + SLICE_BYTES >= tar.length)
    yield* yieldToEventLoop
  }
  return Buffer.concat(chunks)
})
