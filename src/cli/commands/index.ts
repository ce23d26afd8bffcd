import type { CliApp } from "@effect/cli/CliApp"
import type { Command } from "@effect/cli/Command"

export type AnyCommand = Command<string, CliApp.Environment, unknown, unknown>

// A Command's parsed value is only ever handed to its own handler, so forgetting its type is safe.
const erased = <Name extends string, E, A>(command: Command<Name, CliApp.Environment, E, A>): AnyCommand =>
  command as unknown as AnyCommand

/** Each is loaded when it is called, so that none pays for another's dependencies. */
export const commands: ReadonlyMap<string, () => Promise<AnyCommand>> = new Map([
  ["list", async () => erased((await import("./list.js")).list)],
  ["show", async () => erased((await import("./show.js")).show)],
  ["read", async () => erased((await import("./read.js")).read)],
  ["prompt", async () => erased((await import("./prompt.js")).prompt)],
  ["find", async () => erased((await import("./find.js")).find)],
  ["build", async () => erased((await import("./build.js")).build)],
  ["pull", async () => erased((await import("./pull.js")).pull)],
  ["serve", async () => erased((await import("./serve.js")).serve)],
  ["why", async () => erased((await import("./why.js")).why)],
  ["validate", async () => erased((await import("./validate.js")).validate)],
  ["init", async () => erased((await import("./init.js")).init)],
  ["publish", async () => erased((await import("./publish.js")).publish)],
  ["history", async () => erased((await import("./history.js")).history)],
  ["rollback", async () => erased((await import("./rollback.js")).rollback)]
])
