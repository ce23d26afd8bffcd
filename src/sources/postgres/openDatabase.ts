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
import type { PendingFilter } from "../../security/ApprovalStore.js"
import type { ProviderEntry } from "../../service/ProviderEntry.js"
import { SkillService } from "../../service/SkillService.js"
import type { InvalidOptions } from "../../skill/SkillError.js"
import type { ApprovalRequest } from "../../skill/ToolError.js"
import { makeApprovalStore } from "./approvals.js"
import { type Edited, type EditOptions, type PutOptions, put, remove } from "./edit.js"
import { history, type Release } from "./history.js"
import type { DatabaseOptions, NamespaceOptions } from "./options.js"
import { layer } from "./PostgresProvider.js"
import { type Published, type PublishOptions, publish } from "./publish.js"
import { migrate, type Pruned, prune, type RolledBack, rollback } from "./releases.js"
import { SkillDatabase } from "./SkillDatabase.js"
import type { Upload } from "./upload.js"

/** One pool and one listening connection, for a program without Effect. Rejections are the same tagged errors. */
export interface DatabaseClient extends AsyncDisposable {
  /** An entry for `providers`, in `createSkills` or `child`. */
  readonly provider: (options?: NamespaceOptions) => Layer.Layer<SkillProvider, InvalidOptions>
  readonly publish: (
    providers: ReadonlyArray<ProviderEntry<unknown>>,
    options?: Omit<PublishOptions, "onProgress">
  ) => Promise<Published>
  /** Adds or replaces one skill, given as its files or as the bytes of a zip or tar.gz. */
  readonly put: (skill: Upload, options?: PutOptions) => Promise<Edited>
  /** Takes one skill out of a namespace. */
  readonly remove: (name: string, options?: EditOptions) => Promise<Edited>
  readonly history: (...options: Parameters<typeof history>) => Promise<ReadonlyArray<Release>>
  readonly rollback: (...options: Parameters<typeof rollback>) => Promise<RolledBack>
  readonly prune: (...options: Parameters<typeof prune>) => Promise<Pruned>
  /** Makes or upgrades the tables without publishing. */
  readonly migrate: () => Promise<void>
  /** For `approvalStore` in `createSkills`. All processes on this database then share their approvals. */
  readonly approvalStore: () => {
    readonly put: (key: string, value: string, expiresAt: number, request?: ApprovalRequest) => Promise<void>
    readonly take: (key: string) => Promise<string | undefined>
    readonly pending: (filter?: PendingFilter) => Promise<ReadonlyArray<string>>
  }
  /** Close the services that use its providers first. */
  readonly close: () => Promise<void>
}

/**
 * `SkillDatabase.layer`, with Promises. It connects on first use.
 *
 * @example
 * ```ts
 * import { openDatabase } from "effect-skills/postgres"
 *
 * const database = await openDatabase({ url: "postgres://localhost/skills" })
 * await database.put({ "SKILL.md": "---\nname: tides\ndescription: Predict tides.\n---\nAsk for the port." })
 * await database.close()
 * ```
 */
export const openDatabase = async (options: DatabaseOptions): Promise<DatabaseClient> => {
  const runtime = ManagedRuntime.make(SkillDatabase.layer(options))
  const run = async <A>(effect: Effect.Effect<A, unknown, SkillDatabase>): Promise<A> =>
    Exit.getOrElse(await runtime.runPromiseExit(effect), (cause) => {
      throw Cause.squash(cause)
    })
  const database = await run(SkillDatabase)
  const shared = Layer.succeed(SkillDatabase, database)
  const approvals = makeApprovalStore(database.pool)
  const close = (): Promise<void> => runtime.dispose()
  return {
    provider: (chosen) => Layer.provide(layer(chosen), shared),
    publish: (providers, terms) => run(Effect.provide(publish(terms), SkillService.layer({ providers }))),
    put: (skill, terms) => run(put(skill, terms)),
    remove: (name, terms) => run(remove(name, terms)),
    history: (chosen) => run(history(chosen)),
    rollback: (chosen) => run(rollback(chosen)),
    prune: (chosen) => run(prune(chosen)),
    migrate: () => run(migrate),
    approvalStore: () => ({
      put: (key, value, expiresAt, request) => run(approvals.put(key, value, expiresAt, request)),
      take: (key) => run(approvals.take(key)),
      pending: (filter = {}) => run(approvals.pending(filter))
    }),
    close,
    [Symbol.asyncDispose]: close
  }
}
