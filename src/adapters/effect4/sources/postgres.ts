/**
 * `effect-skills-v4/postgres`: skills in a PostgreSQL database.
 * @module
 */
import type * as Layer from "effect-4/Layer"
import * as Core from "../../../sources/postgres/index.js"
import type {
  DatabaseMethods,
  DatabaseOptions,
  NamespaceOptions,
  PostgresOptions as Options,
  Published,
  PublishOptions
} from "../data.js"
import type { InvalidOptions } from "../errors.js"
import { rejectingFromCore, throwingFromCore } from "../errors.js"
import { optionsToCore } from "../options.js"
import { entriesToCore, layerFromCore, type ProviderEntry, type SkillProvider } from "../Provider.js"

export type { Options }

/**
 * One namespace of a database, with connections of its own.
 *
 * @example
 * ```ts
 * import { SkillService } from "effect-skills-v4"
 * import * as PostgresProvider from "effect-skills-v4/postgres"
 *
 * const provider = PostgresProvider.layerUrl({ url: "postgres://localhost/skills", namespace: "acme" })
 * const SkillsLive = SkillService.layer({ providers: [provider] })
 * ```
 */
export const layerUrl = (options: Options): Layer.Layer<SkillProvider, InvalidOptions> =>
  layerFromCore(Core.layerUrl(optionsToCore(options)))

/** One pool and one listening connection, with Promises. Rejections are tagged errors. */
export interface DatabaseClient extends AsyncDisposable, DatabaseMethods {
  /** An entry for `providers`, in a service or a client. */
  readonly provider: (options?: NamespaceOptions) => Layer.Layer<SkillProvider, InvalidOptions>
  readonly publish: (providers: ReadonlyArray<ProviderEntry<unknown>>, options?: PublishOptions) => Promise<Published>
}

/** A database for many namespaces, and for publishing. It connects on first use. */
export const openDatabase = async (options: DatabaseOptions): Promise<DatabaseClient> => {
  const core = await throwingFromCore(() => Core.openDatabase(optionsToCore(options)))
  return rejectingFromCore<DatabaseClient>({
    ...core,
    provider: (chosen) => layerFromCore(core.provider(chosen)),
    publish: (providers, terms) => core.publish(entriesToCore(providers), terms)
  })
}
