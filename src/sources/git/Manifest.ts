import { join } from "node:path"
import * as Schema from "effect/Schema"
import { type Diagnostic, error, warning } from "../../skill/Diagnostic.js"

export const MANIFEST_FILE = "checkout.json"

/** Where a checkout's files are, and what of the commit is not among them. Its form is part of the cache's format. */
export const Manifest = Schema.Struct({
  /** The repository's files, from the checkout's folder. */
  files: Schema.String,
  /** The folder to scan, from `files`. */
  root: Schema.String,
  gaps: Schema.Array(Schema.Struct({ path: Schema.String, kind: Schema.Literal("link", "submodule", "name", "lfs") }))
})
export type Manifest = typeof Manifest.Type
export type Gap = Manifest["gaps"][number]

export const describeGap = (files: string, gap: Gap): Diagnostic => {
  // A name that was refused may hold "..", and is not to be resolved.
  const at = { path: gap.kind === "name" ? `${files}/${gap.path}` : join(files, gap.path) }
  switch (gap.kind) {
    case "link":
      return error("link-outside", "It was left out, because the link leads out of the repository or in a loop.", at)
    case "name":
      return error("git-file-skipped", "It was left out, because this disk cannot safely hold it by that name.", at)
    case "submodule":
      return warning("git-submodule", "Submodules are not fetched. Add its repository as a source of its own.", at)
    case "lfs":
      return warning("git-lfs-pointer", "Git LFS is not run, so this is a pointer and not the file itself.", at)
  }
}
