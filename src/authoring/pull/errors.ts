import * as Schema from "effect/Schema"

/** `pull` stopped before it changed anything, since the result would mislead or lose something. */
export class PullRefused extends Schema.TaggedError<PullRefused>()("PullRefused", {
  problem: Schema.Literal("incomplete", "partial", "tools", "restricted", "differs", "repository", "clash", "changing"),
  /** The skills that it is about. */
  skills: Schema.Array(Schema.String),
  reason: Schema.String
}) {
  override get message(): string {
    return `Nothing was pulled. ${this.reason}`
  }
}
