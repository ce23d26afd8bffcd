const [TAB, LF, CR, SPACE, DASH] = [9, 10, 13, 32, 45]

/** Byte offsets of the frontmatter and the body, and the file's line number of the first YAML line. */
export type Fences =
  | {
      readonly _tag: "Found"
      readonly yamlStart: number
      readonly yamlEnd: number
      readonly bodyStart: number
      readonly firstLine: number
    }
  | { readonly _tag: "Missing" }
  | { readonly _tag: "Unclosed"; readonly line: number }
  | { readonly _tag: "NeedsMore" }

const isBlank = (bytes: Uint8Array, start: number, end: number): boolean => {
  for (let at = start; at < end; at++) if (bytes[at] !== SPACE && bytes[at] !== TAB) return false
  return true
}

const isFence = (bytes: Uint8Array, start: number, end: number): boolean =>
  bytes[start] === DASH && bytes[start + 1] === DASH && bytes[start + 2] === DASH && isBlank(bytes, start + 3, end)

/** Finds the `---` lines without decoding, so that a listing decodes the frontmatter alone. */
export const findFences = (bytes: Uint8Array, isWholeFile: boolean): Fences => {
  let yamlStart = -1
  let openingLine = 0
  for (let start = 0, line = 1; start < bytes.length; line++) {
    let end = start
    while (end < bytes.length && bytes[end] !== LF && bytes[end] !== CR) end++
    if (end === bytes.length && !isWholeFile) break
    const next = bytes[end] === CR && bytes[end + 1] === LF ? end + 2 : end + 1
    if (isFence(bytes, start, end)) {
      if (yamlStart >= 0)
        return { _tag: "Found", yamlStart, yamlEnd: start, bodyStart: next, firstLine: openingLine + 1 }
      yamlStart = next
      openingLine = line
    } else if (yamlStart < 0 && !isBlank(bytes, start, end)) return { _tag: "Missing" }
    start = next
  }
  if (!isWholeFile) return { _tag: "NeedsMore" }
  return yamlStart < 0 ? { _tag: "Missing" } : { _tag: "Unclosed", line: openingLine }
}
