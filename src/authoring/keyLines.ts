export interface KeyLine {
  readonly line: number
  /** The rest of the line, unparsed. */
  readonly value: string
}

/** Where each top-level key of the frontmatter stands. It reads lines and not YAML, so it works on a broken file too. */
export const keyLines = (text: string): ReadonlyMap<string, KeyLine> => {
  const keys = new Map<string, KeyLine>()
  let isOpen = false
  for (const [index, content] of text.split("\n").entries()) {
    if (content.trimEnd() === "---") {
      if (isOpen) break
      isOpen = true
    } else if (isOpen) {
      const [, key, value = ""] = /^["']?(\w[\w -]{0,63})["']?:(.*)/.exec(content) ?? []
      if (key !== undefined) keys.set(key.trimEnd(), { line: index + 1, value: value.trim() })
    } else if (content.trim() !== "") break
  }
  return keys
}
