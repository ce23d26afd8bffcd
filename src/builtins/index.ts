/**
 * `effect-skills/builtins`: which skills come with the package. It loads none of them, and needs none of their peers.
 * @module
 */
import "../peers/effect-skills-needs-effect@3-or-use-effect-skills-v4.js"
import type { SkillCategory } from "../skill/Skill.js"

/** One built-in skill, before it is imported. */
export interface Builtin {
  readonly name: string
  readonly description: string
  /** A raw one needs a policy. */
  readonly category: SkillCategory
  /** The names of its tools, as a policy spells them. */
  readonly tools: ReadonlyArray<string>
  readonly importPath: string
}

const builtin = (name: string, category: SkillCategory, tools: Array<string>, description: string): Builtin =>
  Object.freeze({
    name,
    description,
    category,
    tools: Object.freeze(tools),
    importPath: `effect-skills/builtins/${name}`
  })

/**
 * The built-in skills, by name.
 *
 * @example
 * ```ts
 * import { builtins } from "effect-skills/builtins"
 *
 * for (const { importPath, category } of builtins) console.log(importPath, category)
 * ```
 */
export const builtins: ReadonlyArray<Builtin> = Object.freeze([
  builtin(
    "agent-browser",
    "standard",
    ["read_page"],
    "Fetch a web page by URL and read it as Markdown with its links. Use to open a link, read an article or online documentation, or browse a website."
  ),
  builtin(
    "execution-debugging",
    "raw",
    ["run_command", "run_skill_script", "read_log_file"],
    "Run shell commands and skills' scripts, and read their logs."
  ),
  builtin(
    "pdf-extraction",
    "standard",
    ["extract_text", "read_metadata"],
    "Extract the text and metadata of a PDF file, by page range. Use to read, quote or summarise a PDF document such as a report, paper, invoice or contract."
  ),
  builtin(
    "raw-database",
    "raw",
    ["describe_schema", "query", "execute"],
    "Inspect, query and change a PostgreSQL or SQLite database with SQL."
  ),
  builtin(
    "weather",
    "standard",
    ["get_current", "get_forecast"],
    "Get the current weather or a daily forecast of up to 16 days for a town, postal code or coordinates. Use for questions about temperature, rain, snow or wind."
  )
])
