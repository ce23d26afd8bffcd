import { relative, sep } from "node:path"
import type { Diagnostic } from "../skill/Diagnostic.js"
import { printable, withShortPaths } from "./output.js"

const escaped = (text: string, reserved: RegExp): string => printable(text.replace(reserved, encodeURIComponent))

/** A diagnostic as one GitHub Actions workflow command. */
export const formatAnnotation = ({ severity, code, message, path, line }: Diagnostic): string => {
  const file = path === undefined ? undefined : relative(".", path).replaceAll(sep, "/") || "."
  const properties = Object.entries({ file, line, title: code }).flatMap(([key, value]) =>
    value === undefined ? [] : [`${key}=${escaped(String(value), /[%\r\n:,]/g)}`]
  )
  return `::${severity} ${properties.join(",")}::${escaped(withShortPaths(message), /[%\r\n]/g)}`
}
