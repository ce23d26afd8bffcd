import { compareText } from "../skill/names.js"
import { count, field, shorten } from "./markup.js"

const MAX_ROWS = 100
const MAX_PATH = 300

/** What stands directly in a folder. A subfolder ends in `/`, and maps to the files below it. */
const entriesOf = (folder: string, paths: ReadonlyArray<string>): Map<string, Array<string>> => {
  const entries = new Map<string, Array<string>>()
  for (const path of paths) {
    const entry = path.slice(0, path.indexOf("/", folder.length) + 1 || undefined)
    const below = entries.get(entry) ?? []
    entries.set(entry, below)
    below.push(path)
  }
  return entries
}

const rowsOf = (entries: ReadonlyMap<string, ReadonlyArray<string>>): Array<string> =>
  [...entries]
    .sort(([left], [right]) => Number(right.endsWith("/")) - Number(left.endsWith("/")) || compareText(left, right))
    .map(([path, { length }]) =>
      path.endsWith("/")
        ? `<folder files="${length}">${field(shorten(path, MAX_PATH))}</folder>`
        : `<file>${field(shorten(path, MAX_PATH))}</file>`
    )

/** A row for each entry of one folder, given as `""` or with its final `/`. */
export const folderRows = (folder: string, paths: ReadonlyArray<string>): Array<string> =>
  rowsOf(
    entriesOf(
      folder,
      paths.filter((path) => path.startsWith(folder))
    )
  )

/** A skill's files in at most 100 rows. The smallest folders are opened first. */
export const foldedRows = (paths: ReadonlyArray<string>): Array<string> => {
  const entries = entriesOf("", paths)
  const folders = [...entries]
  for (let tries = 0; tries < 4 * MAX_ROWS && entries.size <= MAX_ROWS; tries++) {
    const [folder, below] = folders.sort((left, right) => right[1].length - left[1].length).pop() ?? []
    if (folder === undefined || below === undefined) break
    if (!folder.endsWith("/")) continue
    const inside = entriesOf(folder, below)
    if (entries.size + inside.size - 1 > MAX_ROWS) continue
    entries.delete(folder)
    for (const [path, files] of inside) entries.set(path, files)
    folders.push(...inside)
  }
  const rows = rowsOf(entries)
  const more = rows.length - MAX_ROWS
  return [
    ...rows.slice(0, MAX_ROWS),
    ...(more > 0 ? [`And ${count(more, "more item")}. Read the path "." to list them.`] : []),
    ...(rows[0]?.startsWith("<folder") ? ["Read a folder's path to list it."] : [])
  ]
}
