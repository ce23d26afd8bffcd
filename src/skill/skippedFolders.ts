/** Folders of history and of installed packages. No skill is looked for in them. */
export const SKIPPED_FOLDERS: ReadonlySet<string> = new Set([
  ".git",
  "node_modules",
  ".venv",
  "__pycache__",
  "site-packages"
])

/** Whether an entry of this name makes its folder a Python environment, whatever that folder is called. */
export const marksEnvironment = ({ name }: { readonly name: string }): boolean =>
  name === "pyvenv.cfg" || name === "conda-meta"
