/**
 * A skill's facts as lines.
 * @module
 */
import type { Fact } from "../authoring/facts.js"
import { oneLine, type Screen } from "./output.js"

const LABELS: Readonly<Record<Fact["kind"], string>> = {
  "allowed-tool": "allowed-tools",
  "host-tool": "asks for tool",
  hook: "hook",
  "load-command": "runs at load",
  executable: "executable",
  script: "script",
  binary: "binary",
  host: "host",
  comment: "hidden comment",
  invisible: "hidden characters"
}

const LABEL_WIDTH = Math.max(...Object.values(LABELS).map(({ length }) => length))

/** Nothing is cut to the terminal's width, since the end of a command may be what matters. */
export const factLines = (facts: ReadonlyArray<Fact>, { paint }: Screen): Array<string> => {
  const hasNew = facts.some(({ isNew }) => isNew)
  const lines = facts.map(({ kind, value, path, line, isNew }) => {
    const mark = isNew ? paint("yellow", "new ") : hasNew ? "    " : ""
    const place = line === undefined ? "" : paint("dim", ` (${oneLine(path)}:${line})`)
    return `  ${mark}${LABELS[kind].padEnd(LABEL_WIDTH)}  ${oneLine(value)}${place}`
  })
  return lines.length === 0 ? [] : ["Facts:", ...lines]
}
