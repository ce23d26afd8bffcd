import { decodeText, toAsciiCompatible } from "../skill/file/decodeText.js"

const SIGNATURES: ReadonlyArray<readonly [RegExp, string]> = [
  [/^\x89PNG\r\n/, "image/png"],
  [/^\xFF\xD8\xFF/, "image/jpeg"],
  [/^GIF8[79]a/, "image/gif"],
  [/^RIFF.{4}WEBP/s, "image/webp"],
  [/^%PDF-/, "application/pdf"]
]

/** By the first bytes, since a name can be wrong and model providers refuse a mislabelled image. */
export const mediaTypeOf = (bytes: Uint8Array): string | undefined => {
  const head = String.fromCharCode(...bytes.subarray(0, 12))
  return SIGNATURES.find(([signature]) => signature.test(head))?.[1]
}

const ESCAPE = 0x1b
const isControl = (byte: number): boolean => byte < 0x20 && (byte < 0x09 || byte > 0x0d) && byte !== ESCAPE

/** The file as text, unless reading it so would mangle it. */
export const asText = (file: Uint8Array): { readonly text: string; readonly encoding?: string } | undefined => {
  const bytes = toAsciiCompatible(file)
  if (bytes.includes(0)) return undefined
  const { text, isUtf8 } = decodeText(bytes)
  if (isUtf8) return { text }
  // Western text has an accent here and there. Many high bytes mean another encoding, or none.
  const high = bytes.reduce((sum, byte) => sum + (byte >> 7), 0)
  return high <= bytes.length / 4 && !bytes.some(isControl) ? { text, encoding: "windows-1252" } : undefined
}
