const [TAB, LF, CR, SPACE, DASH, DOT, NO_BREAK_SPACE] = [9, 10, 13, 32, 45, 46, 0xa0]

interface Found {
  readonly _tag: "Found"
  readonly yamlStart: number
  readonly yamlEnd: number
  readonly bodyStart: number
  readonly firstLine: number
}

/** Byte offsets of the frontmatter and the body, and the file's line number of the first YAML line. */
export type Fences =
  | Found
  | { readonly _tag: "Missing" }
  | { readonly _tag: "Unclosed"; readonly line: number }
  | { readonly _tag: "TooLarge" }
  | { readonly _tag: "NeedsMore" }

const skipBlanks = (bytes: Uint8Array, start: number): number => {
  for (let at = start; ; at++) {
    const byte = bytes[at]
    if (byte === 0xc2 && bytes[at + 1] === NO_BREAK_SPACE) at++
    else if (byte !== SPACE && byte !== TAB && byte !== NO_BREAK_SPACE) return at
  }
}

const lineEnd = (bytes: Uint8Array, start: number): number => {
  const { length } = bytes
  for (let at = start; at < length; at++) {
    // In range by the loop's condition. One comparison settles nearly every byte.
    const byte = bytes[at] as number
    if (byte < 14 && (byte === LF || byte === CR)) return at
  }
  return length
}

/** Whether the line is three or more of this character. */
const isRule = (bytes: Uint8Array, start: number, end: number, character: number): boolean => {
  let at = start
  while (bytes[at] === character) at++
  return at - start >= 3 && skipBlanks(bytes, at) === end
}

const looksLikeKey = (line: Uint8Array): boolean => /^["']?[\w.-]+["']? ?:/.test(String.fromCharCode(...line))

/**
 * Finds the `---` lines without decoding, so that a listing decodes the frontmatter alone. A `...` line closes too,
 * unless keys or a `---` follow it at once: those are not left to the body.
 */
export const findFences = (bytes: Uint8Array, isWholeFile: boolean, maxBytes = Number.POSITIVE_INFINITY): Fences => {
  let yamlStart = -1
  let firstLine = 0
  let indent = 0
  let dots: Found | undefined
  let isAfterDots = false
  for (let start = 0, line = 1; start < bytes.length; line++) {
    if (yamlStart >= 0 && start - yamlStart > maxBytes) return dots ?? { _tag: "TooLarge" }
    const first = skipBlanks(bytes, start)
    const end = lineEnd(bytes, first)
    if (end === bytes.length && !isWholeFile) {
      if (yamlStart < 0 && first < end - 1 && bytes[first] !== DASH) return { _tag: "Missing" }
      break
    }
    const next = bytes[end] === CR && bytes[end + 1] === LF ? end + 2 : end + 1
    if (first < end) {
      if (yamlStart < 0) {
        if (!isRule(bytes, first, end, DASH)) return { _tag: "Missing" }
        yamlStart = next
        firstLine = line + 1
        indent = first - start
      } else if (first - start <= indent && isRule(bytes, first, end, DASH)) {
        return { _tag: "Found", yamlStart, yamlEnd: start, bodyStart: next, firstLine }
      } else if (dots !== undefined && isAfterDots) {
        if (!looksLikeKey(bytes.subarray(first, Math.min(end, first + 64)))) return dots
        isAfterDots = false
      } else if (first - start <= indent && isRule(bytes, first, end, DOT)) {
        dots = { _tag: "Found", yamlStart, yamlEnd: start, bodyStart: next, firstLine }
        isAfterDots = true
      }
    }
    start = next
  }
  if (!isWholeFile) return { _tag: "NeedsMore" }
  return dots ?? (yamlStart < 0 ? { _tag: "Missing" } : { _tag: "Unclosed", line: firstLine - 1 })
}
