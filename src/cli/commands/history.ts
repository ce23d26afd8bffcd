/**
 * `history`: the releases of a namespace in PostgreSQL.
 * @module
 */
import * as Effect from "effect/Effect"
import { counted } from "../../internal/text.js"
import type { Release } from "../../sources/postgres/index.js"
import { DEFAULT_NAMESPACE } from "../../sources/postgres/options.js"
import * as Command from "../Command.js"
import { jsonOption, namespaceOption, urlOption, withDatabase } from "../database.js"
import { table } from "../layout.js"
import { joinLines, oneLine, screenOf, writeErr, writeJson, writeOut } from "../output.js"

const NAMES_SHOWN = 5

/** The first few names that differ. `--json` has them all. */
const namesOf = (names: Release["names"]): string => {
  if (names === null) return "(pruned)"
  const all = [
    ...names.added.map((name) => `+${name}`),
    ...names.changed.map((name) => `~${name}`),
    ...names.removed.map((name) => `-${name}`)
  ]
  const more = all.length > NAMES_SHOWN ? ` and ${all.length - NAMES_SHOWN} more` : ""
  return all.slice(0, NAMES_SHOWN).join(" ") + more
}

const rowOf = ({
  number,
  createdAt,
  skills,
  added,
  changed,
  removed,
  author,
  names,
  restores
}: Release): Array<string> => [
  String(number),
  createdAt.toISOString().replace(/\.\d+/, ""),
  counted(skills, "skill"),
  `+${added} ~${changed} -${removed}`,
  author ?? "",
  namesOf(names),
  restores === null ? "" : `rollback to ${restores}`
]

const parameters = { database: urlOption("database"), namespace: namespaceOption, json: jsonOption }

export const command = Command.make(
  "List the releases in PostgreSQL, newest first.",
  parameters,
  ({ database, namespace = DEFAULT_NAMESPACE, json }) =>
    Effect.flatMap(
      withDatabase(database, (postgres) => postgres.history({ namespace })),
      (releases) => {
        if (json) return writeJson(releases)
        if (releases.length === 0) return writeErr(`Nothing has been published to "${oneLine(namespace)}".\n`)
        const header = ["RELEASE", "PUBLISHED", "SIZE", "CHANGES", "AUTHOR", "SKILLS", "NOTES"]
        return writeOut(joinLines(table(header, releases.map(rowOf), screenOf("stdout"))))
      }
    )
)
