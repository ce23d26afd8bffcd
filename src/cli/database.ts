/**
 * What `publish`, `history` and `rollback` share: their options, the connection, and how a difference is printed.
 * @module
 */
import * as Effect from "effect/Effect"
import { counted } from "../internal/text.js"
import { InvalidOptions } from "../skill/SkillError.js"
import type * as Postgres from "../sources/postgres/index.js"
import { DEFAULT_NAMESPACE } from "../sources/postgres/options.js"
import type { Difference } from "../sources/postgres/store.js"
import { UsageError } from "./exit.js"
import { oneLine } from "./output.js"
import * as Parameter from "./Parameter.js"

export const urlOption = (name: string): Parameter.Option<string> =>
  Parameter.required(Parameter.text(name, "URL", "The PostgreSQL database. Its password may be in PGPASSWORD instead."))

export const namespaceOption = Parameter.text(
  "namespace",
  "NAME",
  `The namespace in that database, "${DEFAULT_NAMESPACE}" unless given.`
)

export const authorOption = Parameter.text("author", "NAME", "Who makes the release, for its history.")

export const jsonOption = Parameter.flag("json", "Print the result as JSON.")

/** Runs a command against a database. The driver is loaded only now, so that help does not pay for it. */
export const withDatabase = <A, R>(
  url: string,
  command: (postgres: typeof Postgres) => Effect.Effect<A, unknown, R>
): Effect.Effect<A, unknown, Exclude<R, Postgres.SkillDatabase>> =>
  Effect.promise(() => import("../sources/postgres/index.js")).pipe(
    Effect.flatMap((postgres) => Effect.provide(command(postgres), postgres.SkillDatabase.layer({ url, poll: false }))),
    Effect.mapError((failure) =>
      failure instanceof InvalidOptions ? new UsageError({ message: failure.message }) : failure
    )
  )

/** One line for each skill that differs, and then the verdict with the counts. */
export const describeDifference = (
  verdict: string,
  { added, changed, removed, unchanged }: Difference
): Array<string> =>
  [
    ...added.map((name) => `+ ${name}`),
    ...changed.map((name) => `~ ${name}`),
    ...removed.map((name) => `- ${name}`),
    `${verdict}: ${counted(added.length, "skill")} added, ${changed.length} changed, ${removed.length} removed, ${unchanged} unchanged.`
  ].map(oneLine)
