/**
 * What a configuration file says to the lock's commands: the lock's path, the limits, and each source's credentials.
 * @module
 */
import * as Effect from "effect/Effect"
import type { Limits } from "../skill/Limits.js"
import type { Options as GitOptions } from "../sources/git/options.js"
import type { Options as HttpOptions } from "../sources/http/options.js"
import type { ConfigurationError } from "./Configuration.js"
import { withConfigurationFile } from "./file.js"
import { gitOptions, httpOptions, optionsOfEach } from "./remotes.js"

interface LockSettings {
  readonly lock: string | undefined
  readonly limits: Partial<Limits> | undefined
  readonly repositories: ReadonlyArray<GitOptions>
  readonly urls: ReadonlyArray<HttpOptions>
}

export const lockOptionsIn = (file: string): Effect.Effect<LockSettings, ConfigurationError> =>
  withConfigurationFile(file, ({ lock, folders, repositories, urls }, resolve) =>
    Effect.all({
      lock: Effect.succeed(lock && resolve(lock)),
      limits: Effect.succeed(folders?.limits),
      repositories: optionsOfEach("repositories", "git", repositories, (json, at) =>
        gitOptions(json, at, { resolve, live: false })
      ),
      urls: optionsOfEach("urls", "url", urls, (json, at) => httpOptions(json, at, { resolve, live: false }))
    })
  )
