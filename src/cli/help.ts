import * as CliConfig from "@effect/cli/CliConfig"
import * as Command from "@effect/cli/Command"
import type { HelpDoc } from "@effect/cli/HelpDoc"
import type { Span } from "@effect/cli/HelpDoc/Span"
import type { AnyCommand } from "./commands/index.js"
import { wrap } from "./layout.js"
import { joinLines } from "./output.js"
import { screenOf } from "./screen.js"

// @effect/cli's own help is long, and prints colour codes into a pipe. This prints the same facts plainly.

const textOf = (span: Span): string =>
  span._tag === "Sequence"
    ? textOf(span.left) + textOf(span.right)
    : typeof span.value === "string"
      ? span.value
      : textOf(span.value)

const partsOf = (doc: HelpDoc): Array<HelpDoc> =>
  doc._tag === "Sequence" ? [...partsOf(doc.left), ...partsOf(doc.right)] : [doc]

export const paragraphsOf = (doc: HelpDoc): Array<string> =>
  partsOf(doc).flatMap((part) => (part._tag === "Paragraph" ? [textOf(part.value)] : []))

const columns = (rows: ReadonlyArray<readonly [string, string]>): string => {
  const width = Math.max(...rows.map(([term]) => term.length))
  const screen = screenOf("stdout")
  return rows
    .map(([term, text]) => `  ${term.padEnd(width)}  ${joinLines(wrap(text, width + 4, screen)).trimStart() || "\n"}`)
    .join("")
}

const docOf = (command: AnyCommand): HelpDoc =>
  Command.getHelp(command, CliConfig.make({ showTypes: false, showBuiltIns: false }))

export const commandHelp = (name: string, command: AnyCommand): string => {
  const doc = docOf(command)
  // An option's first paragraph names its type, and the second is its description.
  const terms = partsOf(doc)
    .flatMap((part) => (part._tag === "DescriptionList" ? part.definitions : []))
    .map(([term, text]): [string, string] => [textOf(term).replace(/^\((.*)\)$/, "$1"), paragraphsOf(text)[1] ?? ""])
  const positional = terms
    .filter(([term]) => !term.startsWith("-"))
    .map(([term]) => `${term.replace(/[<>]/g, "").replace(" 1+", "...")} `)
  const options = terms.filter(([term]) => term.startsWith("-"))
  return `Usage: effect-skills ${name} ${positional.join("")}[OPTIONS]\n\n${paragraphsOf(doc).join("\n")}\n\nOptions:\n${columns(options)}`
}

export const overview = (commands: ReadonlyArray<readonly [string, AnyCommand]>): string =>
  "Usage: effect-skills COMMAND [ARGUMENTS] [OPTIONS]\n\nCommands:\n" +
  columns(commands.map(([name, command]) => [name, paragraphsOf(docOf(command))[0] ?? ""])) +
  '\nSee "effect-skills COMMAND --help" for its options, and --version for the version.\n'
