import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"

export const pagesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".md"))
    .map((file) => join(folder, file))

export const pages = ["README.md", "CONTRIBUTING.md", ...pagesIn("docs"), ...pagesIn("adr")]

export const read = (page: string) => readFileSync(page, "utf8")

/** The `@example`s in the doc comments of these source files. */
export const examplesIn = (files: ReadonlyArray<string>) =>
  files.flatMap((file) =>
    Array.from(read(file).matchAll(/@example\n \* ```ts\n(.*?) \* ```/gs), ([, code], index) => ({
      name: `${file.replace(/\W/g, "-")}-${index + 1}.ts`,
      code: code.replace(/^ \* ?/gm, "")
    }))
  )

export const sourcesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".ts"))
    .map((file) => `${folder}/${file.replaceAll("\\", "/")}`)
