import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"

export const pagesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".md"))
    .map((file) => join(folder, file))

export const pages = ["README.md", "CONTRIBUTING.md", ...pagesIn("docs"), ...pagesIn("adr")]

export const read = (page: string) => readFileSync(page, "utf8")
