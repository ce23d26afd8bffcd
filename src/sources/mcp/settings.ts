import * as Effect from "effect/Effect"
import * as ParseResult from "effect/ParseResult"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { explainProblems } from "../../skill/explainProblems.js"
import { defaultLimits, type Limits } from "../../skill/Limits.js"
import { Options, toMillis } from "./options.js"

/** The options of an MCP server are wrong. */
export class InvalidMcpOptions extends Schema.TaggedError<InvalidMcpOptions>()("InvalidMcpOptions", {
  reason: Schema.String
}) {
  override get message(): string {
    return `Cannot use this MCP server. ${this.reason}.`
  }
}

/** The options, checked and with their defaults. */
export interface Settings extends Omit<typeof Options.Type, "poll" | "timeout" | "limits"> {
  readonly name: string
  readonly pollMillis: number | undefined
  readonly timeoutMillis: number
  readonly limits: Limits
}

/** Options that were decoded before, as JSON again. */
const revealed = (value: unknown): unknown => {
  if (Redacted.isRedacted(value)) return Redacted.value(value)
  if (Array.isArray(value)) return value.map(revealed)
  return Predicate.isRecord(value) ? Record.map(Record.filter(value, Predicate.isNotUndefined), revealed) : value
}

const decode = Schema.decodeUnknown(Options, { errors: "all", onExcessProperty: "error" })

export const settingsOf = (options: Options): Effect.Effect<Settings, InvalidMcpOptions> =>
  Effect.mapBoth(decode(revealed(options)), {
    onFailure: (failure) =>
      new InvalidMcpOptions({ reason: explainProblems(ParseResult.ArrayFormatter.formatErrorSync(failure)) }),
    onSuccess: ({ name = "mcp", poll = "1 minute", timeout = "30 seconds", limits = {}, ...rest }) => ({
      ...rest,
      name,
      pollMillis: poll === false ? undefined : toMillis(poll),
      timeoutMillis: toMillis(timeout),
      limits: { ...defaultLimits, ...Record.filter<string, number | undefined, number>(limits, Predicate.isNumber) }
    })
  })
