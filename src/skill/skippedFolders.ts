/** Folders of history and of installed packages. No skill is looked for in them. */
export const SKIPPED_FOLDERS: ReadonlySet<string> = new Set([
  ".git",
  "node_modules",
  ".venv",
  "__pycache__",
  "site-packages"
])
