/**
 * Nearly all frontmatter is a few plain lines, which this reads several times sooner than js-yaml. It gives js-yaml's
 * result or declines, so whatever is in doubt is simply left out. `undefined` means "declined" throughout.
 * @module
 */

interface Cursor {
  readonly lines: ReadonlyArray<string>
  at: number
}

const SPACE = 32
const MAX_DEPTH = 8

// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for
const unusualCharacter = /[\0-\t\v-\x1f\x7f-\x9f\ufeff\ufffe\uffff]/
const keyStart = /^[A-Za-z_][\w.-]*:(?: |$)/
const indicator = /^[-?:,[\]{}#&*!|>'"%@`]/
const doubleQuoted = /^"[^"\\]*(?:\\["\\nt][^"\\]*)*"$/
const singleQuoted = /^'[^']*(?:''[^']*)*'$/
const flowItem = /^(?:\w[\w ./-]*|"[^"\\]*"|'[^']*')$/
const blockHeader = /^[|>]-?$/

/** For a few lines, this is quicker than `split`. */
const splitLines = (text: string): Array<string> => {
  const lines: Array<string> = []
  let start = 0
  for (let end = text.indexOf("\n"); end >= 0; end = text.indexOf("\n", start)) {
    lines.push(text.slice(start, end))
    start = end + 1
  }
  if (start < text.length) lines.push(text.slice(start))
  return lines
}

const skipSpaces = (line: string, from = 0): number => {
  let at = from
  while (at < line.length && line.charCodeAt(at) === SPACE) at++
  return at
}

/** Unlike `trim`, it leaves a no-break space, which is text to YAML. */
const trimSpaces = (line: string, from = 0): string => {
  const start = skipSpaces(line, from)
  let end = line.length
  while (end > start && line.charCodeAt(end - 1) === SPACE) end--
  return line.slice(start, end)
}

/** Moves to the next line that says something, and gives its indentation; -1 at the end. */
const nextIndent = (cursor: Cursor): number => {
  for (; cursor.at < cursor.lines.length; cursor.at++) {
    const line = cursor.lines[cursor.at] ?? ""
    const indent = skipSpaces(line)
    if (indent < line.length && line[indent] !== "#") return indent
  }
  return -1
}

const isPlain = (text: string): boolean =>
  !indicator.test(text) &&
  !(text.includes(":") && (text.includes(": ") || text.endsWith(":"))) &&
  !(text.includes("#") && text.includes(" #"))

const readPlain = (cursor: Cursor, first: string, parent: number): string | undefined => {
  if (!isPlain(first)) return undefined
  let text = first
  for (; cursor.at < cursor.lines.length; cursor.at++) {
    const line = cursor.lines[cursor.at] ?? ""
    const indent = skipSpaces(line)
    if (indent <= parent || indent === line.length) return text
    const more = trimSpaces(line, indent)
    if (!isPlain(more)) return undefined
    text += ` ${more}`
  }
  return text
}

const readBlock = (cursor: Cursor, header: string, parent: number): string | undefined => {
  const first = cursor.lines[cursor.at] ?? ""
  const indent = skipSpaces(first)
  if (indent <= parent || indent === first.length) return undefined
  const isFolded = header[0] === ">"
  let text = first.slice(indent)
  let blanks = 0
  for (cursor.at++; cursor.at < cursor.lines.length; cursor.at++) {
    const line = cursor.lines[cursor.at] ?? ""
    const own = skipSpaces(line)
    if (own === line.length && own <= indent) blanks++
    else if (own < indent) break
    else if (isFolded && own > indent) return undefined
    else {
      text += (isFolded ? "\n".repeat(blanks) || " " : "\n".repeat(blanks + 1)) + line.slice(indent)
      blanks = 0
    }
  }
  return header.length === 1 ? `${text}\n` : text
}

const readFlowList = (text: string): Array<string> | undefined => {
  if (!text.endsWith("]")) return undefined
  if (text === "[]") return []
  const items = text
    .slice(1, -1)
    .split(",")
    .map((item) => trimSpaces(item))
  if (!items.every((item) => flowItem.test(item))) return undefined
  return items.map((item) => (item[0] === '"' || item[0] === "'" ? item.slice(1, -1) : item))
}

/** The value that begins with `text`, on the line before the cursor's. */
const readInline = (cursor: Cursor, text: string, parent: number): unknown => {
  switch (text[0]) {
    case undefined:
      return undefined
    case '"':
      return !doubleQuoted.test(text) ? undefined : text.includes("\\") ? JSON.parse(text) : text.slice(1, -1)
    case "'":
      return singleQuoted.test(text) ? text.slice(1, -1).replaceAll("''", "'") : undefined
    case "[":
      return readFlowList(text)
    case "|":
    case ">":
      return blockHeader.test(text) ? readBlock(cursor, text, parent) : undefined
    default:
      return readPlain(cursor, text, parent)
  }
}

const isItem = (cursor: Cursor, indent: number): boolean => cursor.lines[cursor.at]?.startsWith("- ", indent) === true

const readList = (cursor: Cursor, indent: number): Array<unknown> | undefined => {
  const list: Array<unknown> = []
  while (nextIndent(cursor) === indent && isItem(cursor, indent)) {
    const item = readInline(cursor, trimSpaces(cursor.lines[cursor.at++] ?? "", indent + 2), indent)
    if (item === undefined) return undefined
    list.push(item)
  }
  return list
}

/** The value of a key that has nothing after its colon. */
const readBelow = (cursor: Cursor, parent: number, depth: number): unknown => {
  const indent = nextIndent(cursor)
  if (indent >= parent && isItem(cursor, indent)) return readList(cursor, indent)
  if (indent <= parent) return null
  const text = trimSpaces(cursor.lines[cursor.at] ?? "", indent)
  if (keyStart.test(text)) return depth < MAX_DEPTH ? readMap(cursor, indent, depth + 1) : undefined
  cursor.at++
  return readPlain(cursor, text, parent)
}

const keyAt = (line: string, indent: number): string | undefined => {
  // A literal is interned already, which saves a lookup for the two keys that every skill has.
  if (line.startsWith("name: ", indent)) return "name"
  if (line.startsWith("description: ", indent)) return "description"
  const text = line.slice(indent)
  return keyStart.test(text) && !text.startsWith("__proto__") ? text.slice(0, text.indexOf(":")) : undefined
}

const readMap = (cursor: Cursor, indent: number, depth: number): Record<string, unknown> | undefined => {
  const map: Record<string, unknown> = {}
  for (let own = nextIndent(cursor); own >= indent; own = nextIndent(cursor)) {
    const line = cursor.lines[cursor.at++] ?? ""
    const key = keyAt(line, indent)
    if (key === undefined || Object.hasOwn(map, key)) return undefined
    const text = trimSpaces(line, indent + key.length + 1)
    const value = text === "" ? readBelow(cursor, indent, depth) : readInline(cursor, text, indent)
    if (value === undefined) return undefined
    map[key] = value
  }
  return map
}

/** Reads a map of simple scalars, lists and maps, or declines. */
export const parsePlainYaml = (text: string): Record<string, unknown> | undefined => {
  if (unusualCharacter.test(text)) return undefined
  const cursor: Cursor = { lines: splitLines(text), at: 0 }
  return nextIndent(cursor) === 0 ? readMap(cursor, 0, 0) : undefined
}
