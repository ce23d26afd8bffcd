/**
 * What a server's Layer gives, and how it fails to start.
 * @module
 */
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"

/** A server that answers until its Layer is released. */
export class RunningServer extends Context.Tag("effect-skills/RunningServer")<
  RunningServer,
  {
    /** Where clients connect. Absent over stdio. */
    readonly url: string | undefined
    /** Over stdio, returns once the input has ended and been answered. Over HTTP it never does. */
    readonly done: Effect.Effect<void>
  }
>() {}

/** The server was refused its address, or would have been open to a network without authentication. */
export class ServerNotStarted extends Schema.TaggedError<ServerNotStarted>()("ServerNotStarted", {
  reason: Schema.String
}) {
  override get message(): string {
    return `Cannot start the MCP server: ${this.reason}.`
  }
}
