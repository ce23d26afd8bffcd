import * as Command from "@effect/cli/Command"
import * as Effect from "effect/Effect"
import type { Release } from "../../sources/postgres/index.js"
import { jsonOption, namespaceOption, urlOption, withDatabase } from "../database.js"
import { table } from "../layout.js"
import { counted, joinLines, oneLine, writeErr, writeJson, writeOut } from "../output.js"
import { screenOf } from "../screen.js"

const rowOf = ({ number, createdAt, skills, added, changed, removed, restores }: Release): Array<string> => [
  String(number),
  createdAt.toISOString().replace(/\.\d+/, ""),
  counted(skills, "skill"),
  `+${added} ~${changed} -${removed}`,
  restores === null ? "" : `rollback to ${restores}`
]

const options = { database: urlOption("database"), namespace: namespaceOption, json: jsonOption }

export const history = Command.make("history", options, ({ database, namespace, json }) =>
  Effect.flatMap(
    withDatabase(database, (postgres) => postgres.history({ namespace })),
    (releases) => {
      if (json) return writeJson(releases)
      if (releases.length === 0) return writeErr(`Nothing has been published to "${oneLine(namespace)}".\n`)
      const header = ["RELEASE", "PUBLISHED", "SIZE", "CHANGES", "NOTES"]
      return writeOut(joinLines(table(header, releases.map(rowOf), screenOf("stdout"))))
    }
  )
).pipe(Command.withDescription("List the releases in PostgreSQL, newest first."))
