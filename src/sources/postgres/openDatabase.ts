/**
 * The PostgreSQL source and its publisher with Promises, for a program without Effect.
 * @module
 */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import type { SkillProvider } from "../../provider/Provider.js"
import type { ProviderEntry } from "../../service/ProviderEntry.js"
import { SkillService } from "../../service/SkillService.js"
import type { InvalidOptions } from "../../skill/SkillError.js"
import type { DatabaseOptions, NamespaceOptions } from "./options.js"
import { layer } from "./PostgresProvider.js"
import { type Published, type PublishOptions, publish } from "./publish.js"
import { history, type Pruned, prune, type Release, type RolledBack, rollback } from "./releases.js"
import { SkillDatabase } from "./SkillDatabase.js"

/** One pool and one listening connection, for a program without Effect. Rejections are the same tagged errors. */
export interface DatabaseClient extends AsyncDisposable {
  /** An entry for `providers`, in `createSkills` or `child`. */
  readonly provider: (options?: NamespaceOptions) => Layer.Layer<SkillProvider, InvalidOptions>
  readonly publish: (
    providers: ReadonlyArray<ProviderEntry<unknown>>,
    options?: Omit<PublishOptions, "onProgress">
  ) => Promise<Published>
  readonly history: (...options: Parameters<typeof history>) => Promise<ReadonlyArray<Release>>
  readonly rollback: (...options: Parameters<typeof rollback>) => Promise<RolledBack>
  readonly prune: (...options: Parameters<typeof prune>) => Promise<Pruned>
  /** Close the services that use its providers first. */
  readonly close: () => Promise<void>
}

/** `SkillDatabase.layer`, with Promises. It connects on first use. */
export const openDatabase = async (options: DatabaseOptions): Promise<DatabaseClient> => {
  const runtime = ManagedRuntime.make(SkillDatabase.layer(options))
  const run = async <A>(effect: Effect.Effect<A, unknown, SkillDatabase>): Promise<A> =>
    Exit.getOrElse(await runtime.runPromiseExit(effect), (cause) => {
      throw Cause.squash(cause)
    })
  const shared = Layer.succeed(SkillDatabase, await run(SkillDatabase))
  const close = (): Promise<void> => runtime.dispose()
  return {
    provider: (chosen) => Layer.provide(layer(chosen), shared),
    publish: (providers, terms) => run(Effect.provide(publish(terms), SkillService.layer({ providers }))),
    history: (chosen) => run(history(chosen)),
    rollback: (chosen) => run(rollback(chosen)),
    prune: (chosen) => run(prune(chosen)),
    close,
    [Symbol.asyncDispose]: close
  }
}
