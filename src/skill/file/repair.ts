import * as Either from "effect/Either"
import { parseYaml } from "./yaml.js"

export interface Repair {
  readonly text: string
  /** The keys whose values were quoted, each with its line from zero. */
  readonly quoted: ReadonlyArray<{ readonly key: string; readonly line: number }>
}

const keyLine = /^([\w-]+):(?:[ \t]+(.*))?$/

/** Quotes each top-level value that does not parse by itself. The other keys' lines stay as they are. */
export const repairYaml = (text: string): Repair => {
  const entries: Array<{ readonly line: number; readonly lines: Array<string> }> = []
  text.split("\n").forEach((content, line) => {
    const current = entries.at(-1)
    if (current === undefined || keyLine.test(content)) entries.push({ line, lines: [content] })
    else current.lines.push(content)
  })
  const quoted: Array<{ key: string; line: number }> = []
  const mended = entries.map(({ line, lines }) => {
    const original = lines.join("\n")
    const [, key, value] = keyLine.exec(lines[0] ?? "") ?? []
    if (key === undefined || !value || Either.isRight(parseYaml(original))) return original
    quoted.push({ key, line })
    return `${key}: ${JSON.stringify(
      [value, ...lines.slice(1)]
        .map((part) => part.trim())
        .join(" ")
        .trim()
    )}`
  })
  return { text: mended.join("\n"), quoted }
}
