#!/usr/bin/env node
import { readFileSync } from "node:fs"

if (process.argv.length !== 3) {
  console.error("Usage: profile.mjs FILE")
  process.exit(2)
}

const text = readFileSync(process.argv[2], "utf8").replace(/^\uFEFF/, "")
const [firstLine] = text.split("\n", 1)
const [separator] = [",", ";", "\t"].sort((left, right) => firstLine.split(right).length - firstLine.split(left).length)

const cell = new RegExp(`(?:"((?:[^"]|"")*)"|([^${separator}\\r\\n]*))(${separator}|\\r\\n?|\\n|$)`, "gy")
const records = [[]]
for (const [, quoted, plain, end] of text.matchAll(cell)) {
  records.at(-1).push(quoted?.replaceAll('""', '"') ?? plain)
  if (end !== separator) records.push([])
}
const [header = [], ...rows] = records.filter((record) => record.some((value) => value !== ""))

const columns = header.map((name, index) => {
  const values = rows.map((row) => row[index]?.trim() ?? "").filter((value) => value !== "")
  const distinct = [...new Set(values)]
  const numeric = values.filter((value) => Number.isFinite(Number(value))).length
  return {
    name,
    empty: rows.length - values.length,
    numeric,
    distinct: distinct.length,
    examples: distinct.slice(0, 3)
  }
})
const ragged = rows.filter((row) => row.length !== header.length).length

console.log(JSON.stringify({ separator, rows: rows.length, ragged, columns }, null, 2))
